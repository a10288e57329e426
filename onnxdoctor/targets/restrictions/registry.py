"""Restrictions by the name of their test, which is how tables refer to them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from onnxdoctor.targets.operation import Operation

Test = Callable[[Operation], object]


class Restriction(NamedTuple):
    operators: list[str]
    what: str  # it follows the operator's name
    remedy: str
    applies: Test


RESTRICTIONS: dict[str, Restriction] = {}


def restriction(operators: str, what: str, remedy: str) -> Callable[[Test], Test]:
    def register(test: Test) -> Test:
        RESTRICTIONS[test.__name__] = Restriction(operators.split(), what, remedy, test)
        return test

    return register
