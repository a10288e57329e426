"""The process that worked on a model died.

Native code can be killed by a signal, or by the system for want of memory. It costs that one
model, whose status is `crashed`.

## How to mend it

Follow the help. If the runtime crashed, `onnxdoctor reduce` finds the smallest model that shows
it.
"""

from onnxdoctor.core.rule import ERROR, Rule

CRASHED = Rule(__name__, ERROR)
