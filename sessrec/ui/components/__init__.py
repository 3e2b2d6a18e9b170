"""Widgets, HTML and escaping that several pages use."""
