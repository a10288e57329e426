"""An output is not what is expected, or is missing.

What is expected comes from `--expect`, from `--test-data`, or in `compare_torch` from the module.
Kind, element type, length and shape are compared first, and then the elements. The finding shows
the element that is furthest past its tolerance.

## How to mend it

If the error is only rounding, raise `--rtol` or `--atol`. If the model has changed,
`onnxdoctor diff --run` with the old one finds the first node that differs. `repair --expect` tries
another order of axes, another rounding of Div or Mod, and a tree's threshold one step aside.
"""

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.cures import cure_in

UNEXPECTED_OUTPUT = Rule(__name__, ERROR, cure=cure_in("alternatives"))
