"""Attributes that are computed on first use, on objects that threads share."""

from collections.abc import Callable
from threading import Lock
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class cached_once(Generic[_Value]):
    """`functools.cached_property` with a lock for each object.

    Python 3.11 has one lock for all objects of a class, so threads that share nothing take turns.
    Later versions have none, so twenty threads would build one index twenty times.
    """

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _Value:
        if instance is None:
            return self  # type: ignore[return-value]
        attributes, lock = vars(instance), f"{self._name} lock"
        with attributes.setdefault(lock, Lock()):
            try:
                if self._name not in attributes:
                    attributes[self._name] = self._compute(instance)
            finally:
                attributes.pop(lock, None)  # Or the object could not be copied or pickled.
        value: _Value = attributes[self._name]
        return value
