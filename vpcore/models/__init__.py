"""Networks, and the model file that carries them. These need only torch."""
