"""The values that went into a run and came out of it, as tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from onnxdoctor.core.sections import (
    MAX_ROWS,
    Block,
    Cell,
    Row,
    Sentence,
    Table,
    Tone,
    code,
    folded_rows,
    number,
)
from onnxdoctor.examination.result import RunResult
from onnxdoctor.report.view import View
from onnxdoctor.runtime.summary import Summary, show
from onnxdoctor.support.wording import folded_by


def inputs(result: RunResult, view: View) -> Iterator[Block]:
    shown = [*result.inputs.items()]
    is_short = not view.is_full and len(shown) > MAX_ROWS
    if is_short:
        given = {name: summary for name, summary in shown if name not in result.generated}
        shown = [*_by_layer(given), *(pair for pair in shown if pair[0] not in given)]
    rows: list[Row] = [
        (code(name), code(summary.type), _how_chosen(summary, result.generated.get(name, "given")))
        for name, summary in shown
    ]
    if is_short and len(rows) > MAX_ROWS:
        rows = folded_rows(rows)
    yield Table(("input", "type", "values"), rows, line="input {0}: {1}", has_long_names=True)
    sizes = (
        f"{name} = {size}" + (f" ({result.reasons[name]})" if name in result.reasons else "")
        for name, size in result.sizes.items()
    )
    yield Sentence(", ".join(sizes), "sizes")


def _how_chosen(summary: Summary, how: str) -> str:
    is_telling = how == "given" or (summary.elements and "random" not in how)
    return f"{how} {summary.content}" if is_telling else how


def outputs(summaries: Mapping[str, Summary], view: View) -> Table:
    shown = [*summaries.items()]
    if not view.is_full and len(shown) > MAX_ROWS:  # one with NaN or Inf must not be left out
        shown = sorted(_by_layer(summaries), key=lambda pair: not pair[1].has_non_finite)
    columns: dict[str, list[Cell]] = {
        "output": [code(name) for name, _ in shown],
        "type": [code(summary.type) for _, summary in shown],
        "range": [number(s.numbers.greatest, _range(s)) for _, s in shown],
        "mean": [rounded(summary.numbers.mean) for _, summary in shown],
    }
    if any(summary.has_non_finite for summary in summaries.values()):
        columns["NaN"] = [_bad_count(summary.numbers.nans) for _, summary in shown]
        columns["Inf"] = [_bad_count(summary.numbers.infs) for _, summary in shown]
    if len(shown) == len(summaries):  # joined layers have no histogram, and longer names
        columns["histogram"] = [Cell("", histogram=summary.histogram) for _, summary in shown]
    rows = [*zip(*columns.values(), strict=True)]
    return Table([*columns], rows, line="output {0}: {1}", has_long_names=True)


def rounded(value: float | None) -> Cell:
    """A measured number to three digits, or an empty cell."""
    return number(value, "" if value is None else show(value, 3))


def _bad_count(count: int) -> Cell:
    return number(count)._replace(tone=Tone.ERROR if count else None)


def _range(summary: Summary) -> str:
    if summary.numbers.least is None:
        is_text = summary.elements and isinstance(summary.elements[0], str)
        return summary.content.removeprefix("= ") if is_text else ""
    ends = (summary.numbers.least, summary.numbers.greatest)
    return " to ".join(dict.fromkeys(show(end, 3) for end in ends))


def _by_layer(summaries: Mapping[str, Summary]) -> list[tuple[str, Summary]]:
    """The finite values of repeated layers become one for each type, with their range and mean."""
    kinds = {
        name: summary.type if summary.numbers.finite == summary.numbers.total > 0 else name
        for name, summary in summaries.items()
    }
    return [(shown, _joined([summaries[n] for n in names])) for shown, names in folded_by(kinds)]


def _joined(summaries: Sequence[Summary]) -> Summary:
    first, parts = summaries[0], [summary.numbers for summary in summaries]
    if len(parts) == 1:
        return first
    numbers = first.numbers._replace(
        least=min(part.least or 0 for part in parts),
        greatest=max(part.greatest or 0 for part in parts),
        mean=sum(part.mean or 0 for part in parts) / len(parts),
    )
    return Summary(first.type, first.size, numbers)
