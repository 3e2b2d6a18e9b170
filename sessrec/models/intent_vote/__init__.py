"""IntentVote, the default model: its features, its mixer and its training."""
