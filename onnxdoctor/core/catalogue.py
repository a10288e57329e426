"""Finds the rules by name, for what users type. Listing them imports none."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

from onnxdoctor.core.results import ALWAYS_ON
from onnxdoctor.core.rule import Rule
from onnxdoctor.core.settings import Selection, Settings
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import did_you_mean

ALL = "ALL"
_NO_CHOICE = Selection()
_LAYERS = ("core", "inference", "lint", "examination", "pipeline")


@cache
def _files() -> dict[str, tuple[str, str]]:
    """The family and the layer of each rule."""
    found = [
        (folder.name.replace("_", "-"), file.removesuffix(".py").replace("_", "-"), layer)
        for layer in _LAYERS
        for folder in Path(__file__).parents[1].joinpath(layer, "rules").iterdir()
        if folder.is_dir() and not folder.name.startswith("_")
        for file in os.listdir(folder)  # noqa: PTH208 - far quicker than glob
        if file.endswith(".py") and not file.startswith("_")
    ]
    return {name: (family, layer) for family, name, layer in sorted(found)}


@cache
def families() -> dict[str, str]:
    """The family of each rule."""
    return {name: family for name, (family, _) in _files().items()}


@cache
def named(name: str) -> Rule:
    family, layer = _files()[name]
    module = import_module(f"onnxdoctor.{layer}.rules.{family}.{name}".replace("-", "_"))
    rule: Rule = getattr(module, name.upper().replace("-", "_"))
    return rule


@cache
def rules(*layers: str) -> tuple[Rule, ...]:
    """Those of these layers, or all."""
    wanted = layers or _LAYERS
    return tuple(named(name) for name, (_, layer) in _files().items() if layer in wanted)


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


def in_family(family: str) -> list[Rule]:
    """Only these are imported."""
    return [named(name) for name in _files() if closeness(name, (family,))]


def is_selected(rule: Rule, settings: Settings) -> bool:
    """The closest selector wins, and a later layer overrules an earlier one."""
    selected = True
    for layer in settings.selection:
        if layer == _NO_CHOICE:
            continue
        if layer.select is not None:
            selected = False
        on = closeness(rule.name, (*(layer.select or ()), *layer.extend_select))
        off = closeness(rule.name, layer.ignore)
        selected = on > off if on or off else selected
    return selected or rule in ALWAYS_ON


def for_running(settings: Settings, own: Selection) -> Settings:
    """A configuration's `select` is written for `check`, and must not make every run a pass."""
    layers = (
        layer if layer == own else layer._replace(select=None) for layer in settings.selection
    )
    return replace(settings, selection=tuple(layers))
