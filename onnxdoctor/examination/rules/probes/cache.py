"""A prompt gives other results token by token, through the KV cache, than at once.

The prompt is run from an empty cache. Then it is fed one token at a time, with each `present`
handed back as `past`, and each token's results are compared. A cache that cannot be
fed at all gives no wrong number, so that is a warning.

## How to mend it

The positions and the causal mask must both start after the cache, with its length read from its
shape. Export with a cache that is not empty, and with several new tokens.
"""

from dataclasses import replace

import numpy as np

from onnxdoctor.core.rule import ERROR, WARNING, Rule
from onnxdoctor.examination.probes.context import (
    Feeds,
    NotApplicableError,
    ProbeContext,
    RunFailedError,
)
from onnxdoctor.examination.probes.invariants import Invariant, Parts
from onnxdoctor.examination.probes.slicing import Track, take
from onnxdoctor.examination.rules.probes.causal import CAUSAL
from onnxdoctor.lint.rules.suspect.baked_in_size import BAKED_IN_SIZE
from onnxdoctor.lint.rules.suspect.rigid_cache import RIGID_CACHE
from onnxdoctor.lint.rules.suspect.training_mode import TRAINING_MODE
from onnxdoctor.model.arrays import Array, is_float
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.inputs.choose import Inputs
from onnxdoctor.runtime.inputs.contents import Content
from onnxdoctor.runtime.values import Value
from onnxdoctor.runtime.worker.messages import Ending

LENGTH = 3  # short enough for any sliding window
_REMEDY = "start the positions and the mask after the cache, with its length read from its shape"


def probe(context: ProbeContext) -> Finding | str:
    roles = context.roles
    if not roles.past or not roles.sequence or not roles.is_decoder:
        raise NotApplicableError("it has no KV cache of dynamic length")
    whole = context.inputs((roles.past, 0), (roles.sequence, LENGTH))
    track = Track(context, roles.sequence, whole)
    if Content.INTEGERS in whole.contents.values():
        raise NotApplicableError("it has an integer input whose meaning is not known")
    try:
        if whole.sizes.past:
            raise NotApplicableError("its cache cannot be empty")
        at_once = context.run(whole.values)
    except RunFailedError as error:
        return _cannot_run(context, error, "the cache cannot be empty")
    outputs = context.steady()
    fed_back = roles.fed_back | {cache.past: cache.present for cache in roles.caches}
    cached = {cache.past: whole.values[cache.past] for cache in roles.caches}
    for position in range(track.length):
        step = context.inputs((roles.past, position), (roles.sequence, 1))
        if Track(context, roles.sequence, step).length != 1:
            raise NotApplicableError("it cannot take one token")
        feeds = _step_feeds(context, track, whole, step, position) | cached
        try:
            results = context.run(feeds)
        except RunFailedError as error:
            return _cannot_run(
                context, error, f"token {position + 1} cannot be fed through the cache"
            )
        # A merged decoder computes the encoder's keys and values in its first step only.
        kept = roles.cross_caches if position else ()
        cached |= {past: results[name] for past, name in fed_back.items() if past not in kept}
        invariant = Invariant(context, whole.values, feeds, _of_token(track, position))
        for breach in invariant.breaches(outputs, (at_once, results)):
            if roles.takes_one_token and not position:
                raise NotApplicableError("it takes one token at a time")
            message = f"token by token through the cache, a prompt gives another result: {breach}"
            known = context.at_suspicion(CACHE, message, feeds, RIGID_CACHE, TRAINING_MODE, CAUSAL)
            return known or invariant.finding(CACHE, message, _REMEDY, breach.output, ())
    return "a prompt gives the same at once as token by token"


def _of_token(track: Track, position: int) -> Parts:
    """What the whole prompt gives at one position, and what the step for that token gives."""

    def parts(name: str, x: Value, y: Value) -> tuple[Array, Array] | None:
        axes = track.axes(name, x)
        if not axes or not isinstance(y, np.ndarray) or not is_float(y) or len(axes) > y.ndim:
            return None
        new = {axis: 0 for axis in axes if y.shape[axis : axis + 1] == (1,)}
        grown = dict.fromkeys(axes.keys() - new.keys(), 0)  # a cache holds the earlier tokens too
        own = take(take(x, new, slice(position, position + 1)), grown, slice(0, position + 1))
        return (own, y) if own.shape == y.shape else None

    return parts


def _step_feeds(
    context: ProbeContext, track: Track, whole: Inputs, step: Inputs, position: int
) -> Feeds:
    """The prompt's token, with the mask, the positions and the lengths that go with this step."""
    feeds = dict(step.values)
    for name, value in whole.values.items():
        is_content = (
            name not in (*context.roles.masks, context.roles.positions)
            and whole.contents[name] is not Content.MASK
        )
        if is_content and (axes := track.axes(name, value)):
            feeds[name] = take(value, axes, slice(position, position + 1))
    return feeds


def _cannot_run(context: ProbeContext, error: RunFailedError, what: str) -> Finding:
    if error.failure.ending is not Ending.FAILED:
        raise error
    known = context.at_suspicion(CACHE, what, error.feeds, RIGID_CACHE, BAKED_IN_SIZE)
    return replace(known or context.at_failure(CACHE, what, error), severity=WARNING)


# It follows `causal`, whose failure explains one of its own.
CACHE = Rule(__name__, ERROR, probe=probe, order=1)
