"""The base of every error that is meant for a user to read."""


class TtsGraphError(Exception):
    """Something the user can put right. The command line prints it without a traceback."""
