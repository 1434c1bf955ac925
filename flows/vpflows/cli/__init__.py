"""The `vp` command. It only parses and prints, and imports the rest when needed, so that help is quick."""
