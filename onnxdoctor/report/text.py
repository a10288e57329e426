"""What the formats for people share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from onnxdoctor.core.answers import Answers
from onnxdoctor.core.diagnostics import Diagnostic, Location
from onnxdoctor.core.inferred import InferResult
from onnxdoctor.core.results import CheckResult, ModelResult
from onnxdoctor.support.wording import folded


def place(path: str, location: Location) -> str:
    trail = location.trail or ((f"`{location.value}`",) if location.value else ())
    return " › ".join(filter(None, (path, *trail)))


def one_line(path: str, d: Diagnostic) -> str:
    return f"{place(path, d.location)}: {d.severity}[{d.rule}]: {d.message}"


def interface(result: ModelResult) -> list[tuple[str, str, str]]:
    """The role, name and type of each input and output, as inferred or as seen in a run."""
    if isinstance(result, CheckResult):
        return []
    if isinstance(result, InferResult):
        ends = {"input": result.inputs, "output": result.outputs}
        return [(r, n, str(result.values.get(n) or "?")) for r in ends for n in ends[r]]
    from onnxdoctor.examination.result import RunResult  # which the other commands need not pay for

    seen = (
        {"input": result.inputs, "output": result.outputs} if isinstance(result, RunResult) else {}
    )
    return [(r, n, str(summary.type or "?")) for r in seen for n, summary in seen[r].items()]


def folded_rows(rows: Iterable[Sequence[str]]) -> list[tuple[str, ...]]:
    """Rows that differ only by the number of a layer in their first cell become one."""
    listed = [tuple(row) for row in rows]
    names: dict[tuple[str, ...], list[str]] = {}
    for name, *rest in listed:
        names.setdefault(tuple(rest), []).append(name)
    shown = {
        (members[0], *rest): (pattern, *rest)
        for rest, alike in names.items()
        for pattern, members in folded(alike).items()
    }
    return [shown[row] for row in listed if row in shown]


def answers_of(result: ModelResult) -> Answers | None:
    found: Answers | None = getattr(result, "answers", None)  # only `run` gives any
    return found
