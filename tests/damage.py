"""Ways to damage a file's bytes."""


def cut(data):
    return data[:100]


def flipped(data):
    return data[:-20] + bytes([data[-20] ^ 1]) + data[-19:]
