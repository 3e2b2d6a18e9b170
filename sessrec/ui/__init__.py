"""The dashboard. `app.py` and `pages/` lay out what these packages draw."""
