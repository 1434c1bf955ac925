"""Scoring controllers on goals, and pictures of the results."""
