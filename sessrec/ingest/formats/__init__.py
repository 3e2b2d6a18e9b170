"""Each file format as a table of text in DuckDB."""
