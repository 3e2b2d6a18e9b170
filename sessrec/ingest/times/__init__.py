"""Times as people write them, and times that cannot be right."""
