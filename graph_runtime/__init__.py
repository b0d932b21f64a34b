"""Runs strategies: a checked Strategy and a backend in, a compiled LangGraph out."""
