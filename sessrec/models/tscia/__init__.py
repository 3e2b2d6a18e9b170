"""TSCIA: attention over similar sessions and their ages."""
