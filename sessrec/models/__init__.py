"""The built-in models, and the registry that also finds users' own."""
