"""What lies under a mask of 0 changes the result, or makes NaN.

Some positions are masked, on the right and then on the left, and what they hold is changed. Results
at those positions may change, and NaN among them is only a warning. An output that has no positions
may read the first token or the last, so it need hold on one side only. Padding on the left is
required of decoders alone.
A convolution along the tokens reads its neighbours on purpose, masked or not.

## Example

```onnx run
<ir_version: 10, opset_import: ["" : 21]>
g (float[batch,n,4] x, float[batch,n] attention_mask) => (float[batch,4] y)
  <int64[1] last = {2}, int64[1] tokens = {1}> {
  weights = Unsqueeze (attention_mask, last)
  counts = ReduceSum <keepdims = 0> (weights, tokens)
  total = ReduceSum <keepdims = 0> (x, tokens)
  y = Div (total, counts)
}
```

## How to mend it

Apply the mask at the node: before the Softmax, or in the pooling. Export with an example that has
padding, since a library may drop a mask of all ones while it is traced.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from onnxdoctor.comparison.judge import are_equal
from onnxdoctor.core.rule import ERROR, WARNING, Rule
from onnxdoctor.examination.judgement import non_finite
from onnxdoctor.examination.probes.context import Feeds, NotApplicableError, ProbeContext
from onnxdoctor.examination.probes.invariants import Breach, Invariant, along
from onnxdoctor.examination.probes.slicing import FixedTrack, Track, spliced, unlike
from onnxdoctor.inference.axes import names_in, shape_in
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.lint.rules.suspect.ineffective_input import INEFFECTIVE_INPUT
from onnxdoctor.lint.rules.suspect.infinite_mask import INFINITE_MASK
from onnxdoctor.model.arrays import Array, is_float, widened
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.inputs.choose import Inputs
from onnxdoctor.runtime.inputs.contents import Content
from onnxdoctor.runtime.summary import NAN, kinds_in
from onnxdoctor.runtime.values import Value
from onnxdoctor.support.wording import quoted

LENGTH, PADDED = 6, 2


class _Try(NamedTuple):
    invariant: Invariant
    breaches: dict[str, Breach]
    pooled: set[str]  # the outputs that have no positions
    results: Feeds


def probe(context: ProbeContext) -> Finding | str:
    if not context.roles.masks:
        raise NotApplicableError("no input is a mask of padding")
    for mask in context.roles.masks:
        if finding := _of_mask(context, mask):
            return finding
    return f"what {quoted(context.roles.masks)} hides changes nothing else"


def _of_mask(context: ProbeContext, mask: str) -> Finding | None:
    roles = context.roles
    own = names_in(shape_in(roles.inputs[mask])) - roles.batch
    shared = any(axis.symbol.name in own and axis.input != mask for axis in roles.axes)
    sizes = own if shared and not own & roles.sequence else roles.sequence
    if own and not sizes:
        raise NotApplicableError(f"`{mask}` does not run along the tokens")
    sizes = sizes if own else frozenset()
    right = left = _attempt(context, mask, sizes, on_left=False)
    if roles.takes_left_padding:
        left = _attempt(context, mask, sizes, on_left=True)
    # Some masks mark the padding, and their names do not always tell.
    is_doubted = right.breaches and roles.may_be_inverted(mask)
    if is_doubted and not _attempt(context, mask, sizes, on_left=False, inverted=True).breaches:
        return None
    for side, (invariant, breaches, pooled, _), other in (
        ("right", right, left),
        ("left", left, right),
    ):
        for name, breach in breaches.items():
            is_nan = not breach.difference.is_bounded
            one_side_will_do = name in pooled or (side == "left" and not roles.is_decoder)
            if is_nan or not one_side_will_do or name in other.breaches:
                what = f"`{name}` holds NaN" if is_nan else f"what it hides still counts: {breach}"
                message = f"with padding on the {side} in `{mask}`, {what}"
                cure = (
                    "mask with a finite number"
                    if is_nan
                    else "apply the mask at this node, and export with an example that has padding"
                )
                known = context.at_suspicion(
                    PADDING, message, invariant.b, INFINITE_MASK if is_nan else INEFFECTIVE_INPUT
                )
                found = known or invariant.finding(PADDING, message, cure, name, sizes)
                at = found.at
                if not is_nan and isinstance(at, Node) and traits_of(at).reads_neighbours:
                    raise NotApplicableError(f"{at.op_type} reads neighbouring positions")
                return found
    finding = _at_padded_positions(context, mask, {"right": right, "left": left})
    a, b = right.invariant.a, right.invariant.b
    if finding is None and all(are_equal(a[name], b[name]) for name in a):
        raise NotApplicableError(f"no generated input is known to run along `{mask}`")
    return finding


def _at_padded_positions(
    context: ProbeContext, mask: str, tries: dict[str, _Try]
) -> Finding | None:
    """NaN that stays among the padding is a warning: it spoils only what pools over it."""
    for side, (invariant, _, _, results) in tries.items():
        bad = {
            name: value
            for name, value in results.items()
            if NAN in kinds_in(value) and NAN not in kinds_in(context.results[name])
        }
        for origin in non_finite.find(context.runner, invariant.a, bad):
            message = f"with padding on the {side} in `{mask}`, {origin.message}"
            known = context.at_suspicion(PADDING, message, invariant.a, INFINITE_MASK)
            found = known or replace(origin, rule=PADDING, message=message, detail=invariant.a)
            return replace(found, severity=WARNING)
    return None


def _track(context: ProbeContext, mask: str, sizes: Collection[str], base: Inputs) -> Track:
    """At a fixed length, the first input of the mask's shape is taken to run along it."""
    if sizes:
        return Track(context, sizes, base)
    visible, roles = np.asarray(base.values[mask]), context.roles
    alike = [
        name
        for name, value in base.holding(Content.FLOATS, Content.INDICES).items()
        if value.shape[:2] == visible.shape
    ]
    is_plain = len(roles.masks) == 1 and not any(map(roles.is_for_decoder, alike))
    return FixedTrack(visible, base.values.keys() - {mask, *(alike[:1] if is_plain else ())})


def _attempt(
    context: ProbeContext,
    mask: str,
    sizes: Collection[str],
    *,
    on_left: bool,
    inverted: bool = False,
) -> _Try:
    outputs, changes = context.steady(), (context.no_past, (sizes, LENGTH))
    base = context.inputs(*changes)
    track, visible = _track(context, mask, sizes, base), base.values[mask]
    axes, length = track.axes(mask, visible), track.length
    if not axes or length <= PADDED or not isinstance(visible, np.ndarray):
        raise NotApplicableError(f"`{mask}` does not run along the tokens")
    hidden, kept = (
        (slice(0, PADDED), slice(PADDED, length))
        if on_left
        else (slice(length - PADDED, length), slice(0, length - PADDED))
    )
    kind = context.roles.kinds[mask]
    visible, opposite = (np.full_like(visible, level) for level in (kind.shows, kind.hides))
    shown, covered = (opposite, visible) if inverted else (visible, opposite)
    a = spliced(track, base.values | {mask: shown}, base.values | {mask: covered}, hidden)
    b = spliced(
        track,
        a,
        unlike(base, context.inputs(*changes, seed=1)),
        hidden,
        (*context.roles.masks, context.roles.positions),
    )
    positioned = along(track, kept)

    def parts(name: str, x: Value, y: Value) -> tuple[Array, Array] | None:
        if (
            track.axes(name, x) != {}
            or not isinstance(x, np.ndarray)
            or not isinstance(y, np.ndarray)
        ):
            pair = positioned(name, x, y)
        else:
            pair = x, y
        # A NaN on both sides would pass for agreement.
        return pair and (
            (np.where(np.isnan(widened(pair[0])), 0, pair[0]).astype(pair[0].dtype), pair[1])
            if is_float(pair[0])
            else pair
        )

    invariant, results = Invariant(context, a, b, parts), (context.run(a), context.run(b))
    breaches = {breach.output: breach for breach in invariant.breaches(outputs, results)}
    return _Try(
        invariant, breaches, {n for n in outputs if not track.axes(n, results[0][n])}, results[0]
    )


PADDING = Rule(
    __name__, ERROR, probe=probe, cure="nothing says how the source applies the mask here"
)
