"""What every form of `diff`'s report says."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from math import isnan
from typing import NamedTuple

from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.valuetypes import ValueType
from onnxdoctor.diff.results import (
    OUTPUTS,
    Change,
    Cost,
    DiffResult,
    Discrepancy,
    Level,
    Sensitivity,
)
from onnxdoctor.report import cost_text, speed
from onnxdoctor.report.grouping import MAX_ALIKE
from onnxdoctor.support.wording import folded, percent, plural, quoted, series

COSMETIC = (Level.NAMES, Level.METADATA)
MAX_PATTERNS = 3  # of names, in the line for a repeated edit
SIGNS = {"added": "+", "removed": "-", "changed": "~"}
VERDICTS = {True: "match", False: "differs", None: "no evidence"}


class Line(NamedTuple):
    """One change, or a count of several."""

    kind: str
    text: str


def title(result: DiffResult) -> str:
    a, b = (model.path for model in result.models)
    return f"{a}: {' against '.join(result.ways)}" if result.ways else f"{a} → {b}"


def told(change: Change) -> str:
    """With the subgraph that it lies in, and what it means to a caller."""
    at = change.a or change.b
    inside = " › ".join(at.trail[:-1]) if at and (at.op_type or at.value) else ""
    text = f"{inside} › {change.message}" if inside else change.message
    return f"{text} (breaks callers)" if change.breaking else text


def by_edit(changes: Iterable[Change]) -> list[list[Change]]:
    """The changes that repeat one edit stand together."""
    groups: dict[tuple[str, bool], list[Change]] = {}
    for change in changes:
        groups.setdefault((change.pattern, bool(change.breaking)), []).append(change)
    return list(groups.values())


def lines(changes: Iterable[Change], limit: int | None) -> list[Line]:
    """A repeated edit is one line. With no `limit`, every change has its own."""
    changes = list(changes)
    if limit is None:
        return [Line(change.kind, told(change)) for change in changes]
    groups = by_edit(changes)
    # Each weight and each input is news of its own, for as long as there is room.
    distinct = bool(changes) and changes[0].level in (Level.WEIGHTS, Level.INTERFACE)
    apart = len(changes) if distinct and len(changes) <= limit else min(MAX_ALIKE, limit - 1)
    parts = [
        part
        for group in groups
        for part in ([group] if len(group) > apart else [[change] for change in group])
    ]
    if len(parts) > limit:
        parts = sorted(groups, key=lambda part: (not part[0].breaking, -len(part)))
    shown = parts if len(parts) <= limit else parts[: limit - 1]
    found = [Line(part[0].kind, _repeated(part)) for part in shown]
    if rest := len(changes) - sum(map(len, shown)):
        found.append(Line("changed", f"and {plural(rest, 'more change')} (--all lists them)"))
    return found


def _repeated(changes: list[Change]) -> str:
    first = changes[0]
    if len(changes) == 1:
        return told(first)
    text = f"{len(changes):,} × {first.pattern}{_where(changes)}"
    if moved := [(c.drift.largest, c.a.value) for c in changes if c.drift and c.a]:
        largest, name = max(moved, key=lambda entry: entry[0])
        text += f", by up to {largest:.3g} in `{name}`" if largest else ""
    return f"{text} (breaks callers)" if first.breaking else text


def _where(changes: list[Change]) -> str:
    """The names, if they fold to little. At the interface, with what all have in common."""
    places = filter(None, (change.a or change.b for change in changes))
    names = folded(filter(None, (at.node or at.value for at in places)))
    is_interface = changes[0].level is Level.INTERFACE
    most = MAX_PATTERNS if is_interface else 1
    if len(names) > most or sum(map(len, names.values())) < len(changes):
        return ""
    detail, *others = {change.message.partition(": ")[2] for change in changes}
    return f", at {quoted(names)}" + (
        f": {detail}" if is_interface and detail and not others else ""
    )


def counts(changes: Iterable[Change]) -> str:
    patterns = Counter(change.pattern.partition(":")[0] for change in changes)
    return series(
        (text if n == 1 else f"{n:,} × {text}" for text, n in patterns.most_common()), limit=3
    )


def cost_changes(result: DiffResult) -> list[str]:
    """Beside the results of a run there is less room."""
    return cost_text.changes(*result.costs, in_brief=bool(result.outputs)) if result.costs else []


def fed(inputs: Mapping[str, ValueType]) -> str:
    names: dict[ValueType, list[str]] = {}
    for name, kind in inputs.items():
        names.setdefault(kind, []).append(name)
    groups = (f"{series(folded(alike), limit=3)}: {kind}" for kind, alike in names.items())
    return "; ".join([*groups][:3]) + ("; …" if len(names) > 3 else "")


def urgency(output: Comparison) -> int:
    """Those that differ come first, and those that match come last."""
    return (False, None, True).index(output.match)


def folded_outputs(outputs: Mapping[str, Comparison]) -> dict[str, Comparison]:
    """Repeated layers with one verdict are one row, which has the figures of the worst."""
    alike: dict[tuple[object, ...], list[str]] = {}
    for name, output in outputs.items():
        is_plain = output.is_measured and not output.reason
        alike.setdefault((output.match, output.ruling) if is_plain else (name,), []).append(name)
    worst = {
        members[0]: (pattern, max((outputs[name] for name in members), key=lambda o: o.error))
        for names in alike.values()
        for pattern, members in folded(names).items()
    }
    return dict(worst[name] for name in outputs if name in worst)


def output_row(name: str, output: Comparison) -> tuple[str, ...]:
    cosine = "" if output.cosine is None else f"{output.cosine:.6f}"
    errors = (
        (f"{output.max_abs_error:.3g}", percent(output.error)) if output.is_measured else ("", "")
    )
    return name, VERDICTS[output.match], *errors, cosine


def measures(name: str, output: Comparison) -> Iterator[str]:
    """What its row has no room for."""
    if output.agreement:
        top1, top5, divergence = output.agreement.means
        more = "" if isnan(top5) else f", top-5 {percent(top5)}, KL divergence {divergence:.3g}"
        yield f"`{name}`: top-1 agreement {percent(top1)}{more}"
    if output.spread and output.error > output.noise:
        count, mean, worst, error = output.spread
        yield (
            f"`{name}`: {percent(mean)} error in the mean of "
            f"{plural(count, 'sample')}, {percent(error)} on `{worst}`"
        )


def evidence(result: DiffResult) -> Iterator[tuple[str, str]]:
    """What the verdict rests on, and what it leaves out. Each has a label."""
    coverage, outputs = result.coverage, (result.outputs or {}).values()
    if result.speed:
        yield from speed.lines(result.speed)
    if coverage and coverage.samples:
        real = ". --samples gives real ones" if coverage.is_generated else ""
        yield "covered", f"{coverage}{real}"
        if coverage.gaps:
            yield "left out", series(coverage.gaps, limit=3)
    rulings = (found.ruling for found in outputs if found.match and found.ruling)
    limits = {(ruling.gates.max_error or 0, ruling.default) for ruling in rulings if ruling.default}
    if result.task and result.task.limits:
        yield "gate", f"{series(result.task.limits)}, in the place of the tolerance"
        yield from (("doubt", doubt) for doubt in result.task.doubts())
        return
    for limit, default in sorted(limits):
        yield "gate", f"{percent(limit)} error in each part, the default {default}"


def costs_title(found: Sensitivity) -> str:
    return f"cost to the outputs ({plural(found.nodes, 'node')}, {plural(found.runs, 'run')})"


def node(at: Location) -> str:
    return " › ".join(at.trail)


def blamed(cost: Cost) -> str:
    """By its module where that is known, which is shorter and is what the user wrote."""
    at = cost.location
    file = at.trail[0] + " › " if at.trail and at.trail[0].endswith(".onnx") else ""
    return f"{file}{at.op_type} in `{cost.module}`" if cost.module else node(at)


def first_divergence(discrepancy: Discrepancy) -> str:
    ours, theirs = node(discrepancy.a), node(discrepancy.b)
    where = ours if ours == theirs else f"{ours}, against {theirs}"
    return f"{where}: {discrepancy.reason or percent(discrepancy.error) + ' error'}"


def blame(result: DiffResult) -> str:
    noun = "pass" if len(result.passes) == 1 else "passes"
    return f"the results agree with the {noun} {series(result.passes)} switched off"


def verdict(result: DiffResult, fail_on: Collection[str]) -> str:
    if not result.compared:
        return "The models could not be compared."
    said = []
    levels = Counter(change.level for change in result.changes)
    real = sum(count for level, count in levels.items() if level not in COSMETIC)
    partial = not all(model.ok for model in result.models)
    if real:
        said.append(f"{plural(real, 'change')}.")
    elif not (result.ways or result.is_of_source):
        but = f" but {series(map(str, levels))}" if levels else ""
        said.append(f"No change{but}{', in what could be compared' if partial else ''}.")
    if any(change.breaking for change in result.changes):
        said.append("Existing callers break.")
    if result.outputs is not None:
        said.append(_outputs_verdict(result.outputs.values()))
    if result.task and (missed := result.task.failures):
        said += (f"{text[0].upper()}{text[1:]}." for text in missed)
    elif result.task and result.task.limits:
        said.append("The answers meet the gates.")
    if result.has_idle_gates:
        said.append("No gate applies to any output.")
    if failures := result.failures(fail_on):
        said.append(f"Fails on {series(failures)}.")
    elif result.outputs is not None and OUTPUTS not in fail_on and not result.outputs_agree:
        said.append("That is not among --fail-on.")
    return " ".join(said)


def _outputs_verdict(outputs: Collection[Comparison]) -> str:
    tally = Counter(output.match for output in outputs)
    if not tally[True] and not tally[False]:
        return "No output could be compared."
    count, verb = (tally[False], "differ") if tally[False] else (tally[True], "match")
    verb += "" if count > 1 else "es" if verb == "match" else "s"
    skipped = f"; no evidence on {tally[None]:,}" if tally[None] else ""
    return f"{count:,} of {plural(len(outputs), 'output')} {verb}{skipped}."
