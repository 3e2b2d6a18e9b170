"""An answer's methods, given the wrong kind of argument."""

import pytest

import sessrec
from tests import logs


def test_a_session_id_is_no_row_and_a_string_is_no_list():
    answer = sessrec.explain(logs.trained(logs.frame([(1, "ab"), (2, "ac")]), "sknn"), ["a"])
    for rows in (["train0"], [-1]):
        with pytest.raises(sessrec.SessrecError, match="by their rows"):
            answer.without(rows)
    with pytest.raises(sessrec.SessrecError, match="as a list"):
        answer.parts("ab")
