"""The Data page: importing a log, and describing a dataset."""
