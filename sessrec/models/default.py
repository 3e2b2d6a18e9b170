"""Which model is trained if none is named. It stands apart so that `--help` needs no PyTorch."""

DEFAULT_MODEL = "intent-vote"
