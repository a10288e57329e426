"""What a report is asked to show."""

from collections.abc import Collection, Sequence
from typing import NamedTuple


class View(NamedTuple):
    command: str
    plain: bool = False  # without colour
    everything: bool = False  # however long that gets
    brief: bool = False  # a line for each model
    patterns: Sequence[str] = ()  # of the values to list
    unknown_only: bool = False
    fail_on: Collection[str] = ()  # the levels of `diff`
