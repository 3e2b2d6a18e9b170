"""Ranks on a test set, and the metrics and statistics that follow from them."""
