"""In a decoder, a later token changes an earlier output.

The last tokens are changed, and the results before them compared. A model is taken for a decoder if
it has a growing KV cache, or attention that is masked by one triangle.

## Example

```onnx run
<ir_version: 10, opset_import: ["" : 21]>
g (float[batch,n,4] x) => (float[batch,n,4] y) <float low = {-10000}> {
  keys = Transpose <perm = [0, 2, 1]> (x)
  scores = MatMul (x, keys)
  size = Shape (scores)
  everywhere = Expand (low, size)
  bias = Trilu <upper = 0> (everywhere)
  masked = Add (scores, bias)
  weights = Softmax (masked)
  y = MatMul (weights, x)
}
```

## How to mend it

Export with an example of several tokens: a mask that is skipped for one token is left out of the
trace. If the model is not meant to be causal, set `roles.causal = false` in the configuration.
"""

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.examination.probes.context import NotApplicableError, ProbeContext
from onnxdoctor.examination.probes.invariants import Invariant, along
from onnxdoctor.examination.probes.slicing import Track, spliced, unlike
from onnxdoctor.lint.rules.suspect.training_mode import TRAINING_MODE
from onnxdoctor.model.findings import Finding

LENGTH, CHANGED = 6, 2


def probe(context: ProbeContext) -> Finding | str:
    roles = context.roles
    if roles.takes_one_token:
        raise NotApplicableError("it takes one token at a time")
    if not roles.sequence or not roles.is_decoder:
        raise NotApplicableError("it is no decoder of several tokens")
    outputs, changes = context.steady(), (context.no_past, (roles.sequence, LENGTH))
    base = context.inputs(*changes)
    track = Track(context, roles.sequence, base)
    if (kept := track.length - CHANGED) < 1:
        raise NotApplicableError("it takes one token at a time")
    other = unlike(base, context.inputs(*changes, seed=1))
    later = spliced(
        track, base.values, other, slice(kept, track.length), (*roles.masks, roles.positions)
    )
    invariant = Invariant(context, base.values, later, along(track, slice(0, kept)))
    for breach in invariant.breaches(outputs, (context.run(base.values), context.run(later))):
        message = f"a later token changes an earlier result: {breach}"
        cure = "mask the later positions here, and export with an example of several tokens"
        known = context.at_suspicion(CAUSAL, message, later, TRAINING_MODE)
        return known or invariant.finding(CAUSAL, message, cure, breach.output, roles.sequence)
    return "a later token changes nothing before it"


CAUSAL = Rule(
    __name__,
    ERROR,
    probe=probe,
    cure="the mask is not in the trace, and nothing says which one the source has",
)
