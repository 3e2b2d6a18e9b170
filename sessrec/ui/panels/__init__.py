"""Parts of pages. Each draws what a trace or a table holds, whatever the model."""
