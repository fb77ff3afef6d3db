"""A quick normal approximation to the posterior, to choose the basis and the geometry."""
