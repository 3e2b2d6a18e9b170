"""Figures, tables and shared widgets of the dashboard."""

LOOPBACK = ("127.0.0.1", "localhost", "::1")
