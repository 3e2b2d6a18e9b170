"""What a model is: its interface, its settings, and the trace of a prediction."""
