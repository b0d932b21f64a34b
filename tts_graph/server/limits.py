"""What the server takes on. The command line reads this, so it imports nothing heavy."""

from dataclasses import dataclass

MAX_MESSAGES = 256
MAX_PARTS = 64  # of one message
MAX_CHARACTERS = 400_000  # of all a request's text together
MAX_IMAGES = 16
MAX_PIXELS = 64_000_000  # of all a request's images together
MAX_STOPS = 16
MAX_STOP_CHARACTERS = 256
MAX_JSON_VALUES = 500_000
BODY_SECONDS = 60.0

# Tighter than the library's defaults, since a client spends the server's time, not its own.
DEFAULT_CALLS = 256
DEFAULT_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Capacity:
    requests: int = 64  # in progress at once
    body_mib: int = 32
