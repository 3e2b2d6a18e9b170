"""From a model's scores to top lists and explanations."""
