"""Which column holds what, and how its cells are read."""
