"""The given inputs have two sizes under one name.

A name on two axes says that they are equal, and an optimiser may rely on it: onnxruntime can reuse
one's memory for the other, and then fail in a node that is sound.

## How to mend it

If the axes may differ, give them different names in the model. If not, correct the inputs.
"""

from onnxdoctor.core.rule import WARNING, Rule

INCONSISTENT_SIZES = Rule(__name__, WARNING)
