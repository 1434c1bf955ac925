"""Measurements behind docs/results.md. Run them from the repository's root, on an idle machine."""
