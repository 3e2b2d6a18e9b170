"""Public datasets, read as their publishers meant them."""
