"""Plotly figures, as pure functions of frames. No meaning rests on color alone."""
