"""The Live demo page: a shop whose recommendations follow each click."""
