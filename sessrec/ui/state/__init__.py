"""What lasts between clicks: each visitor's view in the URL, and the caches that all share."""
