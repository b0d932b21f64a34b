"""Runs an experiment: every strategy on every row, each call once, into a run store."""
