"""Servers that a command starts, on loopback. None outlives the command."""
