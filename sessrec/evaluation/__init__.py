"""Ranks, metrics and explained answers, in the ids of the user."""
