"""Decides whether two results agree. The verdict is that they do, that they differ, or that there
is no evidence.

Results of the same precision must be within a tolerance, element by element. A copy in another
precision, and any result that the user has set a gate on, is judged by its overall error and by
that of its parts, such as its columns.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from math import inf, sqrt
from typing import TypeAlias

import numpy as np

from onnxdoctor.comparison import policy
from onnxdoctor.comparison.elements import Elements
from onnxdoctor.comparison.forms import FormError, paired
from onnxdoctor.comparison.measures import Measure, Measures
from onnxdoctor.comparison.policy import Meaning, Policy
from onnxdoctor.core.comparison import Agreement, Comparison, Ruling, Spread, pooled
from onnxdoctor.core.settings import Gates
from onnxdoctor.model.arrays import is_float, widened
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.summary import show
from onnxdoctor.runtime.values import Value, tensors_in
from onnxdoctor.support.wording import percent, plural

# Each rerun is one result, computed twice with different random rounding errors (see `jitter`).
# Reruns cost time, so they are made only when they are asked for.
Reruns: TypeAlias = "Iterable[tuple[Value, Value]]"

EQUAL = Policy(tolerance=Tolerance(0, 0), zeros_count=True)
_PLAIN = Policy(zeros_count=True)
_UNSTEADY = Comparison(doubt="rounding alone changes it as much")


def compare(
    actual: Value, expected: Value, rules: Policy = _PLAIN, reruns: Reruns = ()
) -> Comparison:
    """Returns the verdict on one pair of results."""
    judge = Judge(rules)
    judge.add("", actual, expected, reruns)
    return judge.verdict()


@np.errstate(all="ignore")
def compare_inner(actual: Value, expected: Value, rules: Policy = _PLAIN) -> Comparison:
    """Returns a quicker, coarser verdict than `compare`, for tracing a known difference to a
    node."""
    try:
        pairs = paired(actual, expected, any_width=rules.any_width)
    except FormError as error:
        return Comparison(error.aspect, error.detail)
    return _figures([Elements(pair, rules, by_parts=False) for pair in pairs])


def are_equal(actual: Value, expected: Value) -> bool:
    return bool(compare_inner(actual, expected, EQUAL).match)


def is_void(value: Value) -> bool:
    """Whether a value is useless as evidence: it is empty, or holds only zeros, NaN and Inf."""
    return _why_no_evidence(value, value, _PLAIN) is not None


class Judge:
    """Collects the evidence on one output, a sample at a time. It keeps figures, not tensors."""

    def __init__(self, rules: Policy) -> None:
        self.rules, self.measures = rules, Measures(rules)
        self.samples: dict[str, Comparison] = {}
        self._gates = Gates()  # the gates that apply to this kind of output
        self._default: str | None = None  # for a default gate, what it is for, as in "for float16"

    @np.errstate(all="ignore")
    def add(self, sample: str, actual: Value, expected: Value, reruns: Reruns = ()) -> Comparison:
        """Compares one sample and returns its own result. Gates are applied only in `verdict`."""
        if self.has_failed:
            reruns = ()  # reruns take time, and can no longer change the verdict
        found = self.samples[sample] = self._compared(sample, actual, expected, reruns)
        return found

    def is_news(self, actual: Value, expected: Value) -> bool:
        """Whether the two values differ, and by clearly more than on any sample so far."""
        found = compare(actual, expected, self.rules)
        differing = [each.error for each in self.samples.values() if each.match is False]
        is_worse = not differing or not found.is_bounded or found.error > 2 * max(differing)
        return found.match is False and is_worse

    @property
    def has_failed(self) -> bool:
        """Whether the output has failed in a way that no further sample can undo."""
        is_gated = self._gates != Gates()
        differing = (found for found in self.samples.values() if found.match is False)
        return any(not (is_gated and found.is_bounded) for found in differing)

    def _compared(self, sample: str, actual: Value, expected: Value, reruns: Reruns) -> Comparison:
        rules = self.rules
        try:
            pairs = paired(actual, expected, any_width=rules.any_width)
        except FormError as error:
            if error.follows_data and rules.shape_is_open:
                return Comparison(doubt=error.detail)
            if error.follows_data and (random := _randomness(rules)):
                return random
            if error.follows_data and not all(map(_keeps_form, islice(reruns, policy.RERUNS))):
                return _UNSTEADY
            return Comparison(error.aspect, error.detail)
        if random := _randomness(rules):
            return random
        if not rules.zeros_count and (why := _why_no_evidence(actual, expected, rules)):
            return Comparison(doubt=why)
        self._choose_gates(all(is_float(pair.expected) for pair in pairs) and bool(pairs))
        elements = [Elements(pair, rules, by_parts=self._gates == Gates()) for pair in pairs]
        if self._gates == Gates():
            found = _by_tolerance(elements, rules, reruns)
        elif _is_all_rounding(found := _figures(elements), elements, reruns):
            return replace(found, aspect=None, detail="", differing=0, worst=None)
        scored = self.measures.add(sample, elements, by_parts=self._gates != Gates())
        return replace(found, agreement=scored) if found.is_measured else found

    def _choose_gates(self, has_floats: bool) -> None:
        rules = self.rules
        is_amount = has_floats or rules.meaning is Meaning.LEVELS
        has_choices = rules.meaning in (Meaning.SCORES, Meaning.LABELS)
        stated = rules.gates if is_amount else Gates()
        self._gates = stated._replace(min_top1=rules.gates.min_top1 if has_choices else None)
        has_default = is_amount and rules.is_copy and rules.tolerance == Tolerance()
        if self._gates == Gates() and has_default:
            self._use_default()

    def _use_default(self) -> None:
        """Sets the default limit on the error, which depends on the precision.

        A KV cache is not an answer. So if the user has set gates, a cache gets only the loose limit
        that catches wrong wiring.
        """
        rules = self.rules
        precision = policy.coarsest(rules.precision, policy.FLOAT32)
        if rules.meaning is Meaning.CACHE and rules.gates != Gates():
            limit, self._default = policy.LOST_CACHE, "for a cache"
        else:
            limit, self._default = rules.aim * precision.limit, f"for {precision.name}"
        self._gates = self._gates._replace(max_error=limit)

    def verdict(self, *, with_margin: bool = False) -> Comparison:
        """Returns the verdict on all the samples so far.

        `with_margin` makes the gates stricter, so that a search leaves room for inputs that it has
        not seen.
        """
        if not self.samples:
            return Comparison(doubt="")
        total = self._total()
        if self._gates == Gates() or not total.is_measured or not total.is_bounded:
            return total
        is_top1_alone = self._gates == Gates(min_top1=self._gates.min_top1)
        if is_top1_alone and (not total.agreement or self.measures.mixes_scales):
            self._use_default()  # top-1 alone cannot judge an output such as boxes beside scores
        gates = _stricter(self._gates, total) if with_margin else self._gates
        samples = self.measures.of_samples(1.0 if self._default else policy.BLANK)
        measures = [*samples, *self.measures.of_parts()]
        shortfall = "; ".join(self._shortfalls(gates, total, measures))
        error = max((measure.error for measure in measures), default=0.0)
        ruling = Ruling(not shortfall, shortfall or None, self._gates, self._default, error)
        return replace(total, ruling=ruling)

    def _total(self) -> Comparison:
        name = max(self.samples, key=self.badness)
        worst = self.samples[name]
        if worst.detail and len(self.samples) > 1:
            worst = replace(worst, detail=f"{worst.detail}, on `{name}`")
        measured = [found for found in self.samples.values() if found.is_measured]
        if len(measured) == 1 or not worst.is_measured:
            return worst
        total = pooled(worst, *(found for found in measured if found is not self.samples[name]))
        mean = sum(found.error for found in measured) / len(measured)
        return replace(total, spread=Spread(len(measured), mean, name, worst.error))

    def badness(self, sample: str) -> tuple[bool, bool, float]:
        found = self.samples[sample]
        return found.match is False, found.match is not None, found.error

    def _shortfalls(
        self, gates: Gates, total: Comparison, measures: list[Measure]
    ) -> Iterator[str]:
        top1 = total.agreement.means[0] if total.agreement else 1.0
        if gates.min_top1 is not None and top1 < gates.min_top1:
            yield f"top-1 agreement is {percent(top1)}, below {percent(gates.min_top1)}"
        if gates.min_cosine is not None and measures:
            low = min(measures, key=lambda measure: measure.cosine)
            if low.cosine < gates.min_cosine - 1e-12:
                yield f"the cosine is {low.cosine:.6f}{low.where}, below {gates.min_cosine:g}"
        if gates.max_error is not None and measures:
            high = max(measures, key=lambda measure: measure.error)
            if high.error > gates.max_error:
                limit = percent(gates.max_error)
                limit = f"the limit of {limit} {self._default}" if self._default else limit
                yield f"the error is {percent(high.error)}{high.where}, above {limit}"
        is_ungated = gates.min_top1 is None and not self.measures.mixes_scales
        if is_ungated and total.agreement and _has_collapsed(total.agreement):
            yield f"top-1 agreement is only {percent(top1)}, which takes a gate of its own to pass"


def _randomness(rules: Policy) -> Comparison | None:
    first, second = rules.random
    if first and second:
        return Comparison(doubt=f"it depends on the random {first}")
    if first or second:
        return Comparison("randomness", f"it is random on one side only, from {first or second}")
    return None


def _why_no_evidence(actual: Value, expected: Value, rules: Policy) -> str | None:
    """Returns why comparing these tensors proves nothing, or None if it does prove something."""
    if not isinstance(expected, np.ndarray) or expected.dtype == object:
        return None
    if not expected.size:
        return "it has no elements for these inputs"
    values = widened(expected)
    if rules.nan_is_open and is_float(values) and np.isnan(values).all():
        return "the expected values are all NaN"
    if (values.flat[0] and np.isfinite(values.flat[0])) or values[np.isfinite(values)].any():
        return None
    if not np.array_equal(widened(next(tensors_in(actual))), values, equal_nan=True):
        return None
    kind = "zeros" if not values.any() else "NaN" if np.isnan(values).all() else "Inf, NaN or 0"
    return f"it is all {'Inf' if np.isinf(values).all() else kind} on both sides"


def _keeps_form(rerun: tuple[Value, Value]) -> bool:
    try:
        paired(*rerun)
    except FormError:
        return False
    return True


def _figures(elements: list[Elements]) -> Comparison:
    total = pooled(*(part.figures() for part in elements)) if elements else Comparison()
    if total.worst is None:
        return total
    where = f"at {total.worst.place} " if total.worst.place else ""
    detail = (
        f"{total.differing:,} of {plural(total.compared, 'element')} "
        f"{'differs' if total.differing == 1 else 'differ'}; {where}it is "
        f"{show(total.worst.actual, 9)}, not {show(total.worst.expected, 9)}"
    )
    return replace(total, aspect="values", detail=detail)


def _by_tolerance(elements: list[Elements], rules: Policy, reruns: Reruns) -> Comparison:
    """Judges each element by its tolerance, which is widened where reruns show that rounding alone
    moves the element as far."""
    found = _figures(elements)
    if found.match or rules.tolerance.atol is not None or rules.tolerance.rtol == 0:
        return found
    for count, rerun in enumerate(islice(reruns, policy.MAX_RERUNS), 1):
        if _keeps_form(rerun):
            for part, moved in zip(elements, paired(*rerun), strict=False):
                part.allow_for(moved)
        if not (left := sum(np.count_nonzero(part.failing) for part in elements)):
            return _figures(elements) if _is_slight(found, elements) else _UNSTEADY
        if count >= policy.RERUNS and left > policy.LAST_FEW * found.differing:
            break
    return _figures(elements)


def _is_slight(found: Comparison, elements: list[Elements]) -> bool:
    """Whether a difference that rounding explains is small enough to count as a match.

    If it is larger, the result is too unstable to be evidence either way.
    """
    if not all(part.is_float for part in elements):
        return found.differing <= policy.UNSTEADY * found.compared
    precision = elements[0].precision
    is_about_zero = found.is_bounded and found.max_abs_error <= precision.rtol
    return is_about_zero or found.error <= max(policy.UNSTEADY, precision.limit)


def _is_all_rounding(found: Comparison, elements: list[Elements], reruns: Reruns) -> bool:
    """Whether both results are only the rounding error that is left when terms cancel."""
    precision = elements[0].precision
    if not policy.LOST < found.error < inf or found.max_abs_error > precision.rtol:
        return False
    moves = (compare_inner(*rerun, EQUAL) for rerun in islice(reruns, 2))
    return any(move.is_measured and move.error > 1 / policy.ELEMENT_MARGIN for move in moves)


def _has_collapsed(scored: Agreement) -> bool:
    """Whether top-1 agreement is more than two standard errors below TOP1_FLOOR."""
    count, floor = scored.positions, policy.TOP1_FLOOR
    return scored.top1 < count * floor - 2 * sqrt(count * floor * (1 - floor))


def _stricter(gates: Gates, found: Comparison) -> Gates:
    """Tightens the gates: error and cosine by SEARCH_AIM, and top-1 by one standard error."""
    cosine, top1, error = gates
    positions = found.agreement.positions if found.agreement else inf
    return Gates(
        cosine and 1 - policy.SEARCH_AIM**2 * (1 - cosine),
        top1 and min(top1 + sqrt(top1 * (1 - top1) / positions), 1),
        error and policy.SEARCH_AIM * error,
    )
