"""The one exception that users are meant to read."""


class SessrecError(Exception):
    """Something that the user can put right. The message names the cause and the remedy."""


def describe_error(error: Exception) -> str:
    """The `error` as users are told it: with its type, unless it is a `SessrecError`."""
    return str(error) if isinstance(error, SessrecError) else f"{type(error).__name__}: {error}"
