"""Tests that any model can be put through. They need pytest."""

import pytest

pytest.register_assert_rewrite("sessrec.testing.contract")
