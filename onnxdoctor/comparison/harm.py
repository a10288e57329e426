"""One number for how much a result has suffered, by which searches rank their choices."""

from math import isfinite

import numpy as np

from onnxdoctor.comparison.elements import Elements
from onnxdoctor.comparison.forms import FormError, paired
from onnxdoctor.comparison.measures import Measures
from onnxdoctor.comparison.policy import Meaning, Policy
from onnxdoctor.comparison.scores import agreement
from onnxdoctor.runtime.values import Value

RUINED = 10.0  # the harm to an output that is no longer finite, or of a run that fails


@np.errstate(all="ignore")
def harm(actual: Value, expected: Value, rules: Policy, *, by_choices: bool) -> float:
    """The squared errors of its parts; or `by_choices`, for scores, their KL divergence.

    Both grow with the square of an error, so that independent errors add up.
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
