"""Adds to a diff what a page draws: both sides of each change, and of the first divergence."""

from __future__ import annotations

from dataclasses import replace

from onnxdoctor.commands.illustrate import illustrated, varied_first
from onnxdoctor.core.settings import Settings
from onnxdoctor.diff.foci import foci
from onnxdoctor.diff.results import Change, DiffResult, Discrepancy, Level
from onnxdoctor.inference import custom
from onnxdoctor.model.graph import Model

_DRAWN = (Level.INTERFACE, Level.STRUCTURE, Level.WEIGHTS)


def illustrated_diff(result: DiffResult, a: Model, b: Model, settings: Settings) -> DiffResult:
    changes = [((c.level, c.pattern), c) for c in result.changes if c.level in _DRAWN]
    found: list[Change | Discrepancy | None] = [result.divergence.first, *varied_first(changes)]
    pairs = [foci(one) for one in found if one]
    with custom.loaded(settings.custom_ops):
        ours = illustrated(result.models[0], a, settings, also=(p[0] for p in pairs), other=b)
        theirs = illustrated(result.models[1], b, settings, also=(p[1] for p in pairs), other=a)
    return replace(result, models=(ours, theirs))
