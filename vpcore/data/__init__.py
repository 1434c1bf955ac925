"""Plain descriptions of hands and episodes. Nothing here needs torch."""
