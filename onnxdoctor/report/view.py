"""What a report is asked to show."""

from collections.abc import Collection, Sequence
from typing import NamedTuple


class View(NamedTuple):
    command: str
    form: str = "rich"  # the value of --output-format
    plain: bool = False  # without colour
    everything: bool = False  # --all: nothing is left out, however long the report gets
    brief: bool = False  # there are many models or rules, so each gets a line
    patterns: Sequence[str] = ()  # --filter: the values that `infer` lists
    unknown_only: bool = False
    fail_on: Collection[str] = ()  # the levels at which `diff` fails

    @property
    def is_page(self) -> bool:
        return self.form == "html"

    @property
    def is_full(self) -> bool:
        """Whether there is room for all details. A page has it, since it can be searched."""
        return self.everything or self.is_page
