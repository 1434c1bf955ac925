"""The simulated tendon hand. Its files use millimetres and degrees; its physics uses SI units."""
