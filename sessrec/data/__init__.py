"""The few types that everything works on: a dataset, its sessions and its items."""
