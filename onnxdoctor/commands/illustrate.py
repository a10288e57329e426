"""Adds to a result what a page draws, while the model is still at hand."""

from __future__ import annotations

import re
import traceback
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from onnxdoctor.core.diagnostics import Diagnostic
from onnxdoctor.core.excerpts import Excerpt, Focus, Portrait
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.inference.neighbourhood import cut
from onnxdoctor.lint import engine
from onnxdoctor.model.findings import internal_error
from onnxdoctor.model.graph import Model
from onnxdoctor.model.types import declared_types
from onnxdoctor.model.wiring import Wiring

MAX_EXCERPTS = 400  # of one model: about as many as a page has room for

Result = TypeVar("Result", bound=ModelResult)
Item = TypeVar("Item")


def illustrated(
    result: Result,
    model: Model,
    settings: Settings,
    analysis: Analysis | None = None,
    *,
    also: Iterable[Focus] = (),
    other: Model | None = None,
) -> Result:
    """With the graph round each of its findings, and round `also`.

    `analysis` saves making one. `other` is the second model of a diff.
    """
    findings = varied_first([(_likeness(d), d) for d in result.diagnostics])
    wanted = [*dict.fromkeys([*map(Focus.of, findings[:MAX_EXCERPTS]), *also])]
    try:
        excerpts = _excerpts(wanted[:MAX_EXCERPTS], model, settings, analysis, other or model)
    except Exception:  # noqa: BLE001 - a drawing must not cost the findings
        bug = engine.diagnose([internal_error("drawing", traceback.format_exc())], settings)
        result, excerpts = replace(result, diagnostics=bug + result.diagnostics), {}
    return replace(result, portrait=_portrait(model, excerpts))


def varied_first(items: Sequence[tuple[tuple[Hashable, ...], Item]]) -> list[Item]:
    """One of each kind before the second of any. A kind is a key, and each of its prefixes."""
    seen: Counter[Hashable] = Counter()
    ranks = []
    for key, _ in items:
        kinds = [key[:length] for length in range(len(key), 0, -1)]
        ranks.append([seen[kind] for kind in kinds])
        seen.update(kinds)
    return [items[index][1] for index in sorted(range(len(items)), key=ranks.__getitem__)]


def _likeness(diagnostic: Diagnostic) -> tuple[Hashable, ...]:
    wording = re.sub("`[^`]*`", "", diagnostic.message)
    return diagnostic.rule, (diagnostic.location.op_type, wording)


def _excerpts(
    wanted: Sequence[Focus],
    model: Model,
    settings: Settings,
    analysis: Analysis | None,
    other: Model,
) -> dict[Focus, Excerpt | None]:
    if not wanted:
        return {}
    pins, ours, theirs = Pins.of(settings), Wiring(model), Wiring(other)
    analysis = analysis or analyse(model, pins, trust_declared=not settings.ignore_declared)
    return {focus: cut(analysis, ours, focus, theirs) for focus in wanted}


def _portrait(model: Model, excerpts: dict[Focus, Excerpt | None]) -> Portrait:
    proto, main = model.proto, model.main
    ends = {"input": main.required_inputs, "output": main.outputs}
    types = {role: declared_types(main, role) for role in ends}
    return Portrait(
        model.origin.blob.length,
        f"{proto.producer_name} {proto.producer_version}".strip(),
        model.opsets,
        dict(Counter(node.op_type for node in model.nodes)),
        tuple((role, n, str(types[role].get(n) or "?")) for role in ends for n in ends[role]),
        excerpts,
    )
