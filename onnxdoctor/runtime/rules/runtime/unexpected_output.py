"""An output is not what `--expect` says, or is missing.

Kind, element type, length and shape are compared first, and then the elements. The finding shows
the element that is furthest past its tolerance.

## How to mend it

If the error is only rounding, raise `--rtol` or `--atol`. If the model has changed,
`onnxdoctor diff --run` with the old one finds the first node that differs.
"""

from onnxdoctor.core.rule import ERROR, Rule

UNEXPECTED_OUTPUT = Rule(__name__, ERROR)
