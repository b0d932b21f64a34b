"""The command line. Only a command that runs a model imports torch or LangGraph."""
