"""A prompt gives another result when it is padded on the left.

Prompts of several lengths are generated in one batch by padding the short ones on the left. This
probe runs a prompt by itself, and again after two masked positions, with `position_ids` that skip
them. It applies to a decoder that has a KV cache and a mask. The usual cause is that the model has
no `position_ids`, and counts the padding among its positions.

## How to mend it

Export with `position_ids` as an input, or compute the positions from the mask's cumulative sum. If
the model never gets a padded prompt, `--ignore left-padding` accepts it. `repair` leaves this as it
is, with a warning, since no result changes for a prompt that has no padding.
"""

import numpy as np

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.examination.probes.context import Feeds, NotApplicableError, ProbeContext
from onnxdoctor.examination.probes.invariants import Invariant, along
from onnxdoctor.examination.probes.slicing import Track, take
from onnxdoctor.examination.rules.probes.padding import LENGTH, PADDED, PADDING
from onnxdoctor.lint.rules.suspect.ineffective_input import INEFFECTIVE_INPUT
from onnxdoctor.lint.rules.suspect.infinite_mask import INFINITE_MASK
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.inputs.choose import Inputs
from onnxdoctor.runtime.inputs.contents import Content

KEPT = slice(PADDED, LENGTH)


def probe(context: ProbeContext) -> Finding | str:
    roles = context.roles
    if not (roles.cache_outputs and roles.masks and roles.sequence and roles.is_decoder):
        raise NotApplicableError("it is no decoder with a cache and a mask")
    if not roles.takes_left_padding:
        raise NotApplicableError("its attention takes padding on the right only")
    if any(f.rule in (PADDING, INFINITE_MASK, INEFFECTIVE_INPUT) for f in context.suspicions):
        raise NotApplicableError("its mask has a fault already")
    short, long = (
        context.inputs(context.no_past, (roles.sequence, n)) for n in (LENGTH - PADDED, LENGTH)
    )
    track = Track(context, roles.sequence, long)
    lengths = Track(context, roles.sequence, short).length, track.length
    if long.sizes.past or lengths != (LENGTH - PADDED, LENGTH):
        raise NotApplicableError("it does not take such a prompt with an empty cache")
    if not any(track.axes(mask, long.values[mask]) for mask in roles.masks):
        raise NotApplicableError("no mask runs along the prompt")
    if {Content.INTEGERS, Content.LENGTHS} & {*long.contents.values()}:
        raise NotApplicableError("it has an integer input that may have to follow the padding")
    outputs = context.steady(name for name in context.results if name not in roles.cache_outputs)
    padded = _padded(context, track, short, long)
    invariant = Invariant(context, short.values, padded, along(track, slice(0, lengths[0]), KEPT))
    for breach in invariant.breaches(outputs, (context.run(short.values), context.run(padded))):
        message = f"a prompt gives another result when it is padded on the left: {breach}"
        cure = "export with `position_ids`, or count the positions from the mask"
        return invariant.finding(LEFT_PADDING, message, cure, breach.output, ())
    return "a prompt gives the same when it is padded on the left"


def _padded(context: ProbeContext, track: Track, short: Inputs, long: Inputs) -> Feeds:
    """The short prompt at the end of the long one, whose start is masked."""
    feeds = dict(short.values)
    for name, value in long.values.items():
        if not isinstance(value, np.ndarray) or not (axes := track.axes(name, value)):
            continue
        feeds[name] = changed = value.copy()
        if long.contents[name] is Content.MASK:
            changed[..., :PADDED] = context.roles.kinds[name].hides
        elif long.contents[name] is not Content.POSITIONS:
            take(changed, axes, KEPT)[...] = short.values[name]
        elif value.ndim > 1:  # a vector has the places in the cache, which the padding takes too
            changed[...] = np.maximum(value - PADDED, 0)
    return feeds


LEFT_PADDING = Rule(
    __name__,
    ERROR,
    probe=probe,
    order=1,
    cure="the source counts its positions in a way that the model does not record",
)
