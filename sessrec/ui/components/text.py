"""The one place where users' text is made safe for pages and charts."""

import html
import re

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit links bare addresses and swaps :name: for emoji after Markdown's escapes are gone.
# No emoji's name has just two digits, so a time stays as it is and can be copied.
_AUTOMATIC = re.compile(
    r"(?<=\w)(?=@)|(?<=www)(?=\.)|(?<=:)(?!\d\d(Z|\b))(?=[\w/+-])", re.IGNORECASE
)
# And it draws arrows and dashes for these.
_SIGNS = re.compile(r"(?<!\S)(?=(<->|->|<-|--|>=|<=|~=)(?!\S))")
_WORD_JOINER = "\u2060"


def escape_markdown(text: str) -> str:
    r"""The `text`, escaped so that Streamlit's Markdown shows it as it is.

    >>> print(escape_markdown("[a](b) *c*"))
    \[a\]\(b\) \*c\*
    >>> [_WORD_JOINER in escape_markdown(text) for text in ("02:16:00Z", "a:100:")]
    [False, True]
    """
    one_line = _AUTOMATIC.sub(_WORD_JOINER, " ".join(text.split()))
    return _PUNCTUATION.sub(r"\\\g<0>", _SIGNS.sub(_WORD_JOINER, one_line))


def escape_plotly(text: str) -> str:
    """The `text`, escaped so that Plotly shows it as it is.

    >>> escape_plotly("<a href=x>y</a>")
    '&lt;a href=x&gt;y&lt;/a&gt;'
    """
    return html.escape(text, quote=False)


def shorten(text: str, most: int = 40) -> str:
    """The `text`, cut to `most` characters with an ellipsis if it is longer."""
    return text if len(text) <= most else text[: most - 1] + "…"
