"""Finding past sessions that resemble a query and ended before it."""
