"""One trainer for all neural models, and its recipes."""
