"""The work on a model passed its time limit.

A Loop may never end, or the model may just be slow. It costs that one model, whose status is
`timeout`.

## How to mend it

Raise `--timeout`, or look for a Loop whose condition stays true.
"""

from onnxdoctor.core.rule import ERROR, Rule

TIMEOUT = Rule(__name__, ERROR)
