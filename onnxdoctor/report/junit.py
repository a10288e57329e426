"""JUnit XML: a suite for each model, and a failing case for each error or warning."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.results import ModelResult
from onnxdoctor.report.ci import full_text, headline, repository_path
from onnxdoctor.report.text import place, printable
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import series


def render(results: Iterable[ModelResult], view: View) -> Iterator[str]:
    root = Element("testsuites", name=f"onnxdoctor {view.command}")
    root.extend([_suite(result, view.command) for result in results])
    _count(root)
    indent(root)
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n{_ascii(root)}\n'


def _ascii(root: Element) -> str:
    """With character references, so that it is right whatever the encoding of the output."""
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
        elif not result.ok:  # a baseline excuses it
            SubElement(passing, "skipped", message=result.status.value)
    if notes := [d for d in result.diagnostics if d.severity is Severity.INFO]:
        lines = (f"info[{d.rule}]: {full_text(d)}" for d in notes)
        SubElement(suite, "system-out").text = "\n".join(lines)
    _count(suite)
    return suite


def _count(element: Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
