"""One trainer for every neural model, and the stages of a fit."""
