"""Hand-tuned stand-ins for PyTorch calls. `benchmarks/fast_ops.py` shows their worth."""
