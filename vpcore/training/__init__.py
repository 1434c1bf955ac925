"""Training with Lightning, on any sequence of episodes."""
