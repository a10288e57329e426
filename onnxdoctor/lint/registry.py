"""Finds the rules, and settles which of them a run has asked for."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from onnxdoctor.errors import DoctorError
from onnxdoctor.wording import did_you_mean

if TYPE_CHECKING:  # naming a rule must not load onnx
    from onnxdoctor.lint.rule import Rule

ALL = "ALL"


class Entry(NamedTuple):
    name: str
    family: str
    rule: Rule
    page: str  # Markdown

    @property
    def summary(self) -> str:
        return self.page.partition("\n")[0]


@cache
def families() -> dict[str, str]:
    """The family of each rule, from the names of the files alone."""
    root = Path(__file__).with_name("rules")
    return {
        file.removesuffix(".py").replace("_", "-"): folder.name.replace("_", "-")
        for folder in sorted(root.iterdir())
        if folder.is_dir()
        for file in sorted(os.listdir(folder))  # noqa: PTH208 - far quicker than glob
        if file.endswith(".py") and not file.startswith("_")
    }


@cache
def entry(name: str) -> Entry:
    family = families()[name]
    module = import_module(f"onnxdoctor.lint.rules.{family}.{name}".replace("-", "_"))
    return Entry(name, family, module.RULE, (module.__doc__ or name).strip())


def entries() -> list[Entry]:
    return [entry(name) for name in families()]


def selectors() -> list[str]:
    return [ALL, *dict.fromkeys(families().values()), *families()]


def validate(names: Iterable[str], where: str) -> None:
    for name in names:
        if name not in selectors():
            raise DoctorError(
                f"{where}: `{name}` is not a rule or a family"
                f"{did_you_mean(name, selectors()) or '; `onnxdoctor explain` lists them'}"
            )


def closeness(rule: str, names: Iterable[str]) -> int:
    """How exactly the selectors name a rule: itself, its family, all, or not at all (0)."""
    levels = {ALL: 1, families()[rule]: 2, rule: 3}
    return max((levels.get(name, 0) for name in names), default=0)
