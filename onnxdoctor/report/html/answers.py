"""The answers to real samples: a gallery for pictures, and a table for the rest."""

from __future__ import annotations

from base64 import b64encode

from markupsafe import Markup

from onnxdoctor.core.answers import Answer, Answers, Thumbnail
from onnxdoctor.report import answers as words
from onnxdoctor.report.html.content import Datum, Outline, Panel, Picture

MAX_CAPTION = 6  # lines


def panel(found: Answers, of: str = "") -> Panel:
    """`of` names the model, on a page of several."""
    pictures = [_picture(answer, answer.thumbnail) for answer in found.each if answer.thumbnail]
    rows = [
        (Datum(words.sample_of(answer), "verbatim"), Datum(words.in_one_line(answer), "verbatim"))
        for answer in found.each
        if not answer.thumbnail
    ]
    title = f"Answers{f' of `{of}`' if of else ''}: {words.title(found)}"
    remarks = [f"Note: {remark}." for remark in words.remarks(found)]
    return Panel(title, ("sample", "answer"), rows, remarks, pictures=pictures, is_wide=True)


def _picture(answer: Answer, small: Thumbnail) -> Picture:
    outlines = []
    for box in answer.boxes or ():
        left, top, right, bottom = (
            100 * n / side for n, side in zip(box.box, small[1:] * 2, strict=True)
        )
        outlines.append(Outline(words.scored(box), left, top, right - left, bottom - top))
    lines = [*words.lines_of(answer)]
    if lines[MAX_CAPTION:]:
        lines[MAX_CAPTION - 1 :] = [f"and {len(lines) - MAX_CAPTION + 1:,} more"]
    return Picture(answer.sample, Markup(b64encode(small.jpeg).decode()), lines, outlines)
