"""Checks of arguments that are not arrays."""

from collections.abc import Mapping
from operator import index
from typing import Any, TypeVar

T = TypeVar("T")


def choose(choices: Mapping[Any, T], key: object, name: str) -> T:
    if key not in choices:
        raise ValueError(f"{name} is {key!r}; it must be one of: {', '.join(map(repr, choices))}")
    return choices[key]


def integer(value: Any, name: str, least: int, most: int = 2**31 - 1) -> int:
    try:
        result = index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; it must be an integer") from None
    if not least <= result <= most:
        raise ValueError(f"{name} is {result}; it must be from {least} to {most}")
    return result
