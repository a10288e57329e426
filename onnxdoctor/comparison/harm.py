"""Scores the damage to an output for `repair`'s searches, and excuses what another gate judges."""

from dataclasses import replace
from math import isfinite

import numpy as np

from onnxdoctor.comparison.elements import Elements
from onnxdoctor.comparison.forms import FormError, paired
from onnxdoctor.comparison.measures import Measures
from onnxdoctor.comparison.policy import LOST_CACHE, Meaning, Policy
from onnxdoctor.comparison.scores import agreement
from onnxdoctor.core.comparison import Comparison, Ruling
from onnxdoctor.core.settings import Gates
from onnxdoctor.runtime.values import Value

RUINED = 10.0  # the most harm, as for an output that is no longer finite or a run that fails


@np.errstate(all="ignore")
def harm(actual: Value, expected: Value, rules: Policy, *, by_choices: bool) -> float:
    """Returns how far `actual` is from `expected`, from 0 to RUINED.

    The harm is the sum of the squared relative errors of the output and its parts. With
    `by_choices`, scores use their KL divergence instead. Both grow with the square of an error, so
    that independent errors add up. For labels and other exact values, the harm is the share that
    differ.
    """
    try:
        pairs = paired(actual, expected, any_width=True)
    except FormError:
        return RUINED
    is_scores = by_choices and rules.meaning is Meaning.SCORES and len(pairs) == 1
    if is_scores and (scored := agreement(*pairs[0][1:], rules.class_axis)):
        found = scored.means[2]
    else:
        elements, measures = (
            [Elements(pair, rules, by_parts=False) for pair in pairs],
            Measures(rules),
        )
        if any(part.clash is not None and part.clash.any() for part in elements):
            return RUINED
        if not all(part.is_float for part in elements) and rules.meaning is not Meaning.LEVELS:
            return float(
                np.mean([(part.errors > 0).mean() for part in elements if part.errors.size] or 0)
            )
        measures.add("", elements, by_parts=True)
        found = sum(m.error**2 for m in (*measures.of_samples(0), *measures.of_parts()))
    return min(max(found, 0), RUINED) if isfinite(found) else RUINED


def excused(found: Comparison) -> Comparison:
    """Turns a difference in values into a pass, for an output that another gate judges.

    The output still fails for a different type or shape, a NaN, an error of LOST_CACHE or more, or
    a missed gate that the user set on it.
    """
    has_own_gate = found.ruling and not found.ruling.default
    if (
        found.match is not False
        or has_own_gate
        or not found.is_measured
        or not found.error < LOST_CACHE
    ):
        return found
    return replace(found, ruling=Ruling(True, None, Gates(), None, found.error))
