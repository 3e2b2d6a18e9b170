"""Datasets and runs on disk."""
