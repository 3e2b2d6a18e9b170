"""Figures, tables and shared widgets of the dashboard."""
