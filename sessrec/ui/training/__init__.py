"""The Train page, and the progress of background jobs on any page."""
