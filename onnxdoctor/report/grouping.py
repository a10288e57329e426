"""Which findings are alike, so that a report shows one of them and a count."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from onnxdoctor.core.catalogue import families
from onnxdoctor.core.diagnostics import Diagnostic, Severity
from onnxdoctor.support.wording import folded, quoted, series

MAX_ALIKE = 2  # more findings than this are shown once, with a count
MAX_NAMED, MAX_OPERATORS = 2, 12  # of the findings that are only counted

_NUMBER = re.compile(r"-?[0-9][0-9,.]*(e[-+][0-9]+)?")


def grouped(diagnostics: Iterable[Diagnostic], *, by_cause: bool = True) -> list[list[Diagnostic]]:
    """Groups the errors and a target's findings by their message, and all others by their rule.

    `by_cause` also joins findings that differ only in their evidence, layer or operator.
    """
    groups: dict[tuple[object, ...], list[tuple[int, Diagnostic]]] = {}
    for index, d in enumerate(diagnostics):
        groups.setdefault((d.rule, *_likeness(d, by_cause=by_cause)), []).append((index, d))
    parts = []
    for group in groups.values():
        is_joined = _are_shown_as_one([d for _, d in group])
        parts += [group] if is_joined else [[member] for member in group]
    return [[d for _, d in part] for part in sorted(parts, key=lambda part: part[0][0])]


def _are_shown_as_one(alike: Sequence[Diagnostic]) -> bool:
    """Whether one finding stands for all. Up to `MAX_ALIKE` errors each keep their evidence."""
    is_repeated = alike[0].severity is not Severity.ERROR and alike[0].message == alike[-1].message
    return is_repeated or len(alike) > MAX_ALIKE


def _likeness(d: Diagnostic, *, by_cause: bool) -> tuple[object, ...]:
    if d.severity is not Severity.ERROR and not d.target:
        return ()
    said, operator = re.sub(r"`[^`]*`", "``", d.message), d.location.op_type
    claim, _, evidence = said.partition(": ")
    if by_cause and d.target and operator and "`" not in (d.help or ""):
        return (re.sub(rf"\b{re.escape(operator)}\b", "", said),)
    if by_cause and evidence and f"`{d.location.value}`" in d.message and "``" in claim:
        return claim, d.help
    if by_cause and d.location.node and families()[d.rule] == "runtime":
        # Repeated layers differ in the numbers of their names, and in what was measured there.
        return operator, _NUMBER.sub("0", said), re.sub(r"[0-9]+", "0", d.location.node)
    return said, operator


def more_like(first: Diagnostic, others: Sequence[Diagnostic], *, by_name: bool = False) -> str:
    """Counts a group's other findings, with their operators if those differ, or their names."""
    count = f"{len(others):,} more like it"
    operators = Counter(d.location.op_type for d in others)
    if first.target and set(operators) != {first.location.op_type}:
        kinds = (f"{n:,} {kind}" for kind, n in operators.most_common())
        return f"{count}, at {series(kinds, limit=MAX_OPERATORS)}"
    names = folded(filter(None, map(_subject, others))) if by_name else {}
    if not names:
        return count
    if len(names) <= MAX_NAMED + 1 and sum(map(len, names.values())) == len(others) > len(names):
        return f"{count}: {quoted(names)}"
    return f"{count}, such as {quoted(sorted(names, key=lambda n: -len(names[n]))[:MAX_NAMED])}"


def _subject(d: Diagnostic) -> str | None:
    at = d.location
    return at.value if f"`{at.value}`" in d.message else at.node or at.value
