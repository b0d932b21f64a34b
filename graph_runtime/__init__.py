"""Compiles a Strategy to a LangGraph graph and runs it."""
