"""`python -m tts_graph` is the `tts-graph` command."""

from tts_graph.cli.app import main

if __name__ == "__main__":
    main()
