"""The work on a model passed its time limit.

A Loop may never end, or the model may just be slow. It costs that one model, whose status is
`timeout`.

## How to mend it

Raise `--timeout`, or look for a Loop whose condition stays true.
"""

from onnxdoctor.lint.rule import ERROR, Rule

RULE = Rule(ERROR)
