"""`reduce`'s report."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from rich.text import Text

from onnxdoctor.reduce.results import ReduceResult, Reduction
from onnxdoctor.report import concise as findings
from onnxdoctor.report import terminal
from onnxdoctor.report.screen import Screen, styled
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable
from onnxdoctor.support.wording import plural

MARGIN = 11  # the column of labels


def _summary(path: str, reduction: Reduction) -> str:
    before, after = reduction.nodes
    return f"{path}: {plural(before, 'node')} → {after:,}, in {plural(reduction.trials, 'trial')}"


def _facts(reduction: Reduction) -> Iterator[tuple[str, str]]:
    fault = reduction.fault
    yield "fault", f"{fault.rule}: {fault.message}" if fault.rule else fault.message
    if fault.location and fault.location.trail:
        yield "at", " › ".join(fault.location.trail)
    yield from (("note", note) for note in reduction.notes)
    yield "wrote", " and ".join(filter(None, (reduction.model, reduction.inputs)))


def _quoted(word: str) -> str:
    """For a shell. What a terminal must not see is spelled out, as a shell reads it back."""
    if printable(word) == word:
        return shlex.quote(word)
    content = word.encode(errors="surrogateescape")
    return (
        "$'"
        + "".join(chr(b) if chr(b).isalnum() and b < 128 else f"\\x{b:02x}" for b in content)
        + "'"
    )


def _command(reduction: Reduction) -> str:
    return " ".join(map(_quoted, reduction.command))


def concise(result: ReduceResult, view: View) -> Iterator[str]:
    path, reduction = result.path, result.reduction
    if reduction is None:
        yield from findings.render([result], view)
        return
    facts = (f"{label}: {text}" for label, text in _facts(reduction))
    for line in (_summary(path, reduction), *facts, f"reproduce: {_command(reduction)}"):
        yield printable(line) + "\n"


def render(result: ReduceResult, view: View) -> Iterator[str]:

    path, reduction = result.path, result.reduction
    if reduction is None:
        yield from terminal.render([result], view)
        return
    screen = Screen(plain=view.plain)
    screen.paragraph(styled(_summary(path, reduction), "bold"))
    for label, text in _facts(reduction):
        screen.paragraph(text, Text(label.ljust(MARGIN), "bold"))
    screen.line()
    if reduction.text:
        for line in reduction.text.rstrip().split("\n"):
            screen.line(f"  {line}")
        screen.line()
    screen.line(Text("The reduced model shows the same fault:", "bold"))
    screen.line(f"  {_command(reduction)}")  # never wrapped, so that it can be copied
    yield screen.take()
