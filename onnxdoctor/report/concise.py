"""One line per finding."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from onnxdoctor.core.inferred import InferResult
from onnxdoctor.core.results import CheckResult, ModelResult
from onnxdoctor.report import answers, cost_text
from onnxdoctor.report.grouping import grouped, more_like
from onnxdoctor.report.tally import Tally
from onnxdoctor.report.text import answers_of, interface, one_line, place
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable


def render(results: Iterable[ModelResult], _view: View) -> Iterator[str]:
    tally = Tally()
    for result in results:
        tally.add(result)
        yield "".join(printable(line) + "\n" for line in _lines(result))
    yield " ".join(tally.sentences()) + "\n"


def _lines(result: ModelResult) -> Iterator[str]:
    if isinstance(result, InferResult) and result.cost:
        yield from (f"{result.path}: {name}: {n}" for name, n in cost_text.figures(result.cost))
        for entry in result.cost.uncounted:
            yield f"{result.path}: not counted: {cost_text.left_out(entry)}"
    elif isinstance(result, InferResult):
        yield from (f"{result.path}: {name}: {kind or '?'}" for name, kind in result.values.items())
        yield from (f"{place(result.path, at)}: needs {expr}" for expr, at in result.constraints)
        for why in result.explanations:
            yield from (
                f"{result.path}: why {why.value}: {s.value}: {s.type} ← {s.made_by}"
                for s in why.steps
            )
            yield from (
                f"{place(result.path, o.location)}: why {why.value}: {o.reason}"
                for o in why.origins
            )
    else:
        yield from (
            f"{result.path}: {role} {name}: {kind}" for role, name, kind in interface(result)
        )
    for answer in found.each if (found := answers_of(result)) else ():
        yield f"{result.folder or result.path}: {answer.sample}: {answers.in_one_line(answer)}"
    if isinstance(result, CheckResult):
        yield from (result.diff or "").splitlines()
    for first, *others in grouped(result.diagnostics):
        more = f" (and {more_like(first, others)})" if others else ""
        yield one_line(result.path, first) + more
