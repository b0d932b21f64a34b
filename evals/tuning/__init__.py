"""Fits a gate to a run: answer directly, and scale only when that answer's confidence is low."""
