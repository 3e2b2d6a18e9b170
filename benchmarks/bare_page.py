"""The least that a Streamlit page with a chart can be: one button, and one Plotly chart."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

st.button("Next")
x, y = np.random.default_rng().random((2, 30))
st.plotly_chart(go.Figure(go.Scatter(x=x, y=y, mode="markers")))
