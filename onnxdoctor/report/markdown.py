"""A page for a job summary or a comment on a pull request."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from onnxdoctor.core.diagnostics import Diagnostic
from onnxdoctor.core.inferred import InferResult
from onnxdoctor.core.results import CheckResult, ModelResult
from onnxdoctor.report import answers, cost_text
from onnxdoctor.report.grouping import grouped, more_like
from onnxdoctor.report.markup import code, document, prose, table
from onnxdoctor.report.tally import Tally
from onnxdoctor.report.text import answers_of, folded_rows, interface, place
from onnxdoctor.report.view import View


def render(results: Iterable[ModelResult], view: View) -> Iterator[str]:
    tally, sections = Tally(), []
    for result in results:
        tally.add(result)
        if parts := list(_parts(result)):
            sections += [f"### {code(result.path)}: {result.standing}", *parts]
    overview = [table(head, ([*map(prose, row)] for row in rows)) for head, rows in tally.tables()]
    summary = " ".join(tally.sentences())
    yield document([f"## onnxdoctor {view.command}", summary, *overview, *sections])


def _parts(result: ModelResult) -> Iterator[str]:
    if found := answers_of(result):
        said = ((answers.sample_of(answer), answers.in_one_line(answer)) for answer in found.each)
        yield table(("sample", prose(found.task)), [[*map(prose, row)] for row in said])
        yield from (f"Note: {prose(remark)}" for remark in answers.remarks(found))
    if ends := folded_rows((name, role, kind) for role, name, kind in interface(result)):
        yield table(("", "name", "type"), [(role, code(n), code(t)) for n, role, t in ends])
    if isinstance(result, InferResult) and result.constraints:
        yield f"It needs {', '.join(code(c.expr) for c in result.constraints)}."
    if isinstance(result, InferResult) and result.cost:
        yield table(("cost", ""), [(name, code(n)) for name, n in cost_text.figures(result.cost)])
        yield from (f"Not counted: {prose(cost_text.left_out(e))}" for e in result.cost.uncounted)
    if isinstance(result, CheckResult) and result.fixed:
        verb = "Fixed" if result.diff is None else "Would fix"
        yield "\n".join(f"- {verb} `{d.rule}`: {prose(d.message)}" for d in result.fixed)
    if result.diagnostics:
        rows_of_findings = [_row(first, others) for first, *others in grouped(result.diagnostics)]
        yield table(("severity", "rule", "where", "finding"), rows_of_findings)


def _row(diagnostic: Diagnostic, others: Sequence[Diagnostic]) -> tuple[str, ...]:
    more = f" (and {prose(more_like(diagnostic, others))})" if others else ""
    lines = [prose(diagnostic.message) + more]
    lines += [f"note: {prose(note.message)}" for note in diagnostic.related]
    lines += [f"help: {prose(diagnostic.help)}"] if diagnostic.help else []
    where = prose(place("", diagnostic.location))
    return diagnostic.severity, f"`{diagnostic.rule}`", where, "<br>".join(lines)
