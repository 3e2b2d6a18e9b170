"""Encoders and models, each beside its typed config."""
