"""Servers that a command starts for itself, on loopback. None outlives the command."""
