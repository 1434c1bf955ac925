"""Optimisers of actions. They know nothing of models: they are handed a function to minimise."""
