"""The building blocks of neural models."""
