"""Adds to a repair what a page draws: each step before and after, and what is left."""

from __future__ import annotations

from dataclasses import replace

from onnxdoctor.commands.illustrate import illustrated
from onnxdoctor.core.excerpts import Focus
from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.repair.results import RepairResult


def illustrated_repair(
    result: RepairResult, before: Analysis, after: Analysis, settings: Settings
) -> RepairResult:
    """A step is drawn at its first node, or where that was if a side lacks it."""
    places = [step.nodes[:1] for step in result.steps]
    foci = [Focus(at, is_foreign=is_foreign) for at in places for is_foreign in (False, True)]
    bare = replace(result, diagnostics=())  # they are about the model as it is afterwards
    old = illustrated(bare, before.model, settings, before, also=foci, other=after.model)
    new = illustrated(result, after.model, settings, after, also=foci, other=before.model)
    portrait = new.portrait and new.portrait._replace(earlier=old.portrait)
    return replace(new, diagnostics=old.diagnostics + new.diagnostics, portrait=portrait)
