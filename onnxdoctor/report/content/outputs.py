"""How outputs compare with those that were expected. `run`, `diff` and `repair` all show this."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from math import isnan

from onnxdoctor.core.comparison import Comparison, Ruling
from onnxdoctor.core.sections import (
    Row,
    Section,
    Sentence,
    Table,
    Tone,
    badge,
    code,
    essential,
    number,
    section,
)
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import folded_by, percent, plural, series

MAX_OUTPUTS = 6
MAX_STANDARDS = 3

# In the order in which the outputs are listed.
_RESULTS = {
    False: badge("differs", Tone.ERROR),
    None: badge("no evidence", Tone.WARNING),
    True: badge("match", Tone.GOOD),
}
_HEADER = ("result", "abs error", "rel error", "cosine")
_LINE = "output `{0}`: {1}, abs {2}, rel {3}, cosine {4}"


def compared(
    heading: str, outputs: Mapping[str, Comparison], view: View, *, with_measures: bool = True
) -> Section:
    """A row for each output. Sentences below the table say what its columns cannot."""
    is_short = not view.is_full and len(outputs) > MAX_OUTPUTS
    shown = _worst_of_each_layer(outputs) if is_short else outputs
    ranked = sorted(shown.items(), key=lambda entry: [*_RESULTS].index(entry[1].match))
    title = "output" if len(shown) == len(outputs) else "output (worst of each)"
    rows = [_row(name, output) for name, output in ranked]
    table = Table((title, *_HEADER), rows, MAX_OUTPUTS, _LINE, has_long_names=True)
    said: list[Sentence] = []
    for position, (name, output) in enumerate(ranked[: None if view.is_full else MAX_OUTPUTS]):
        if view.is_full or (with_measures and (position == 0 or output.agreement)):
            said += _measures(name, output)
        if output.reason and (view.is_full or with_measures or position == 0):
            said.append(essential("", f"`{name}`: {output.reason}"))
    return section(heading, table, *said)


def _worst_of_each_layer(outputs: Mapping[str, Comparison]) -> dict[str, Comparison]:
    """Outputs of repeated layers that have one verdict become one, with the worst's figures."""
    kinds = {
        name: (output.match, output.ruling) if output.is_measured and not output.reason else name
        for name, output in outputs.items()
    }
    return {
        pattern: max((outputs[name] for name in names), key=lambda output: output.error)
        for pattern, names in folded_by(kinds)
    }


def _row(name: str, output: Comparison) -> Row:
    errors = [number(None)] * 2
    if output.is_measured:
        largest = output.max_abs_error
        errors = [number(largest, f"{largest:.3g}"), number(output.error, percent(output.error))]
    cosine = number(output.cosine, "" if output.cosine is None else f"{output.cosine:.6f}")
    return code(name), _RESULTS[output.match], *errors, cosine


def _measures(name: str, output: Comparison) -> Iterator[Sentence]:
    if output.agreement:
        top1, top5, divergence = output.agreement.means
        more = "" if isnan(top5) else f", top-5 {percent(top5)}, KL divergence {divergence:.3g}"
        yield essential("", f"`{name}`: top-1 agreement {percent(top1)}{more}")
    if output.spread and output.error > output.noise:
        count, mean, worst, error = output.spread
        usual = f"{percent(mean)} error in the mean of {plural(count, 'sample')}"
        yield Sentence(f"`{name}`: {usual}, {percent(error)} on `{worst}`")


def counted(outputs: Collection[Comparison]) -> str:
    """How many outputs differ, or else how many match, as in "1 of 3 outputs differs"."""
    tally = Counter(output.match for output in outputs)
    if not tally[True] and not tally[False]:
        return "no output could be compared"
    count = tally[False] or tally[True]
    one, many = ("differs", "differ") if tally[False] else ("matches", "match")
    skipped = f"; no evidence on {tally[None]:,}" if tally[None] else ""
    return f"{count:,} of {plural(len(outputs), 'output')} {one if count == 1 else many}{skipped}"


def standards(outputs: Collection[Comparison], *, in_batch: bool = False) -> Iterator[Sentence]:
    """The gates and the tolerances by which the outputs were judged."""
    gates = dict.fromkeys(_gate(output.ruling) for output in outputs if output.ruling)
    if gates:
        yield essential("gate", series(gates, "or", MAX_STANDARDS))
    if judged := [output for output in outputs if output.is_measured and not output.ruling]:
        yield essential("tolerance", _tolerance(judged, with_atol=not in_batch))


def _gate(ruling: Ruling) -> str:
    cosine, top1, error = ruling.gates
    if ruling.default:
        return f"{percent(error or 0)} error in each part, the default {ruling.default}"
    said = []
    if cosine is not None:
        said.append(f"a cosine of at least {cosine:g}")
    if top1 is not None:
        said.append(f"a top-1 agreement of at least {100 * top1:g}%")
    if error is not None:
        said.append(f"an error of at most {100 * error:g}%")
    return series(said)


def _tolerance(outputs: Collection[Comparison], *, with_atol: bool) -> str:
    """Unless the user gives `atol`, it follows the size of the values, so the largest is named."""
    rtols, atol = sorted({o.rtol for o in outputs}), max(o.atol for o in outputs)
    if rtols == [0] and not atol:
        return "none, so the values must be equal"
    relative = f"rtol {series((f'{rtol:g}' for rtol in rtols), 'or', MAX_STANDARDS)}"
    return f"{relative}, with atol up to {atol:.2g}" if atol and with_atol else relative
