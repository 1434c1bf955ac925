"""Controllers, and the one loop that runs them on a hand."""
