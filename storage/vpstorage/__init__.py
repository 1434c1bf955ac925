"""Where episodes, goals, runs and models are kept."""
