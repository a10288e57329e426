"""JUnit XML: a suite for each model, and a failing case for each error or warning."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from onnxdoctor.core.diagnostics import Severity, place
from onnxdoctor.core.results import ModelResult
from onnxdoctor.diff.results import OUTPUTS, DiffResult, Level
from onnxdoctor.report.ci.findings import full_text, headline, repository_path
from onnxdoctor.report.content.diff.changes import counts
from onnxdoctor.report.content.diff.verdict import title as title_of
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable
from onnxdoctor.support.wording import series


def render(results: Iterable[ModelResult], view: View) -> Iterator[str]:
    yield _document([_suite(result, view.command) for result in results], view)


def of_diff(result: DiffResult, view: View) -> Iterator[str]:
    """Writes a test case for each level of --fail-on, and one for each output that was run."""
    title, failed = printable(title_of(result)), result.failures(view.fail_on)
    suite, outputs = Element("testsuite", name=title), result.outputs or {}

    def case(name: str, outcome: str | None, message: str) -> None:
        element = SubElement(suite, "testcase", name=printable(name), classname=title)
        if outcome:
            SubElement(element, outcome, message=printable(message))

    for level in (level for level in Level if level in view.fail_on and result.compared):
        changes = counts(change for change in result.changes if change.level is level)
        case(level.value, "failure" if level in failed else None, changes)
    for name, output in outputs.items():
        wrong = "failure" if OUTPUTS in failed else "skipped"
        outcome = {True: None, False: wrong, None: "skipped"}[output.match]
        case(f"output {name}", outcome, output.reason or output.detail)
    if result.task:
        missed = "; ".join(result.task.failures)
        case("answers", ("failure" if OUTPUTS in failed else "skipped") if missed else None, missed)
    if OUTPUTS in failed and all(output.match is None for output in outputs.values()):
        case(OUTPUTS, "failure", "no output could be compared")
    _count(suite)
    faulty = (model for model in dict.fromkeys(result.models) if not model.ok)
    yield _document([suite, *(_suite(model, view.command) for model in faulty)], view)


def _document(suites: list[Element], view: View) -> str:
    root = Element("testsuites", name=f"onnxdoctor {view.command}")
    root.extend(suites)
    _count(root)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{_ascii(root)}\n'


def _ascii(root: Element) -> str:
    """The XML in ASCII, so that it is right whatever the encoding of standard output."""
    return tostring(root, encoding="unicode").encode("ascii", "xmlcharrefreplace").decode()


def _suite(result: ModelResult, command: str) -> Element:
    path = printable(repository_path(result.path))
    suite = Element("testsuite", name=path)
    names: Counter[str] = Counter()

    def case(name: str) -> Element:
        names[name] += 1  # viewers merge cases of one name
        name += f" ({names[name]})" if names[name] > 1 else ""
        return SubElement(suite, "testcase", name=name, classname=path, file=path)

    is_minor = all(d.severity is Severity.INFO for d in result.diagnostics)
    for d in result.diagnostics:
        if d.severity is not Severity.INFO or (result.fails_gate and is_minor):
            failure = SubElement(
                case(printable(place(d.rule, d.location))),
                "failure",
                type=d.severity.value,
                message=headline(d),
            )
            failure.text = f"{d.severity}[{d.rule}]: {full_text(d)}"
    if not names:
        passing = case(command)
        if left := [d.unchecked for d in result.diagnostics if d.unchecked]:
            SubElement(passing, "skipped", message=printable(f"not checked: {series(left)}"))
        elif not result.ok:  # a baseline has hidden the model's errors
            SubElement(passing, "skipped", message=result.status.value)
    if notes := [d for d in result.diagnostics if d.severity is Severity.INFO]:
        lines = (f"info[{d.rule}]: {full_text(d)}" for d in notes)
        SubElement(suite, "system-out").text = "\n".join(lines)
    _count(suite)
    return suite


def _count(element: Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
