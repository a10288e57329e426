"""How outputs compare: for `run --expect` and `diff` alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from onnxdoctor.core.comparison import Comparison
from onnxdoctor.report import diff_text as words
from onnxdoctor.report.html.content import Datum, Panel, Row, figure, literal

MAX_REMARKS = 8

_TONES = {True: "good", False: "error", None: "warning"}


def compared(title: str, outputs: Mapping[str, Comparison], notes: Sequence[str] = ()) -> Panel:
    ranked = sorted(outputs.items(), key=lambda entry: words.urgency(entry[1]))
    said = [text for entry in ranked for text in words.measures(*entry)][:MAX_REMARKS]
    header = ("output", "result", "abs error", "rel error", "cosine", "")
    return Panel(title, header, [_row(*e) for e in ranked], [*said, *notes], is_wide=True)


def _row(name: str, output: Comparison) -> Row:
    _, verdict, *texts = words.output_row(name, output)
    numbers = (output.max_abs_error, output.error, output.cosine)
    figures = (figure(n if text else None, text) for n, text in zip(numbers, texts, strict=True))
    return literal(name), Datum(verdict, _TONES[output.match]), *figures, output.reason or ""
