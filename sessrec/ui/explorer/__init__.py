"""The Explorer page and the Item map: one session, a step at a time, for any model's trace."""
