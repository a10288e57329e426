"""Finds what a runtime refuses although it has a kernel, by comparing the cases tried on it.

A wrong cause becomes a false error, so the evidence has to be strong: see `_is_proven`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from onnxdoctor.targets.features import Feature, features_of
from onnxdoctor.targets.operation import Operation
from onnxdoctor.targets.restrictions import RESTRICTIONS
from scripts.targets.case import Case
from scripts.targets.installed import Answer
from scripts.targets.writing import Fact

MANY = 3  # operator tests


class Trial(NamedTuple):
    case: Case
    nodes: Sequence[Operation]  # as the runtime meets them
    answer: Answer


class Sample(NamedTuple):
    """One node of a trial."""

    node: Operation
    features: frozenset[Feature]
    origin: str
    outcome: str


@cache
def _features(node: Operation) -> frozenset[Feature]:
    # What is computed from shapes alone is not tried, and a runtime may follow it well.
    return frozenset(feature for feature in features_of(node) if feature.kind != "variable")


def learn(trials: Iterable[Trial], is_explained: Callable[[Operation], object]) -> Iterator[Fact]:
    """A refusal is blamed on a node only if that is alone in its model."""
    passed: dict[str, list[Sample]] = defaultdict(list)
    refused: dict[str, list[Sample]] = defaultdict(list)
    for case, nodes, answer in trials:
        for node in nodes:
            sample = Sample(node, _features(node), case.origin, answer.outcome)
            if not answer.is_refusal:
                passed[node.key].append(sample)
            elif len(nodes) == 1 and not is_explained(node):
                refused[node.key].append(sample)
    for key, left in refused.items():
        for name, restriction in RESTRICTIONS.items():
            hit = [s for s in left if key in restriction.operators and restriction.applies(s.node)]
            if hit and not any(restriction.applies(sample.node) for sample in passed[key]):
                left = [sample for sample in left if sample not in hit]
                yield Fact("restrictions", key, {"name": name, "when": _when(hit)})
        yield from (Fact("forms", key, form) for form in _forms(left, passed[key]))


def _when(samples: Iterable[Sample]) -> str:
    return "load" if all(sample.outcome == "refused" for sample in samples) else "run"


def _origins(samples: Iterable[Sample]) -> int:
    return len({sample.origin for sample in samples})


def _forms(refused: list[Sample], passed: list[Sample]) -> Iterator[dict[str, object]]:
    def form(features: list[Feature], hit: list[Sample]) -> dict[str, object]:
        versions = sorted({sample.node.since for sample in hit})
        return {"features": list(map(str, features)), "versions": versions, "when": _when(hit)}

    working = {sample.node.since for sample in passed}
    if _origins(hopeless := [s for s in refused if s.node.since not in working]) >= MANY:
        yield form([], hopeless)
    left = [sample for sample in refused if sample.node.since in working]
    harmless = frozenset().union(*(sample.features for sample in passed))
    suspects = sorted(frozenset().union(*(sample.features for sample in left)) - harmless)
    for suspect in sorted(suspects, key=lambda f: -sum(f in sample.features for sample in left)):
        hit = [sample for sample in left if suspect in sample.features]
        if hit and _is_proven(suspect, hit, passed):
            left = [sample for sample in left if sample not in hit]
            yield form([suspect], hit) | {"others": _others(suspect, hit, passed)}


def _is_proven(suspect: Feature, hit: list[Sample], passed: list[Sample]) -> bool:
    """No node that has `suspect` runs. It must also be the one change to a node that does.

    That twin has to come from the same test, or else many tests must agree. A failure in a run
    may lie in one test's data, so it takes two tests.
    """
    twins = [
        (sample, twin)
        for sample in hit
        for twin in passed
        if twin.node.since == sample.node.since
        and all(_goes_with(suspect, other) for other in sample.features - twin.features)
    ]
    if any(sample.origin == twin.origin for sample, twin in twins):
        return _origins(hit) > (_when(hit) == "run")
    return bool(twins) and _origins(hit) >= MANY


def _goes_with(suspect: Feature, other: Feature) -> bool:
    """Types cannot be mixed without a change of one, and ranks change together."""
    return other == suspect or (suspect.kind, other.kind) in (
        ("mixed", "type"),
        ("type", "mixed"),
        ("rank", "rank"),
    )


def _others(suspect: Feature, hit: list[Sample], passed: list[Sample]) -> list[str]:
    """The values that work in its place, in each of these versions."""
    values: dict[int, set[str]] = {sample.node.since: set() for sample in hit}
    for sample in passed:
        alike = (f.value for f in sample.features if f[:2] == suspect[:2] and f.value)
        values.get(sample.node.since, set()).update(alike)
    return sorted(set.intersection(*values.values()))
