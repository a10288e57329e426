"""`--fix` could not write a model of a batch, and left it as it was.

The file may be read-only, have other hard links, belong to someone else, or have been exported
again meanwhile. The batch goes on, and ends with exit status 2.

## How to mend it

The message has the cause. `--fix -o OUT` writes a copy instead.
"""

from onnxdoctor.core.rule import ERROR, Rule

NOT_WRITTEN = Rule(__name__, ERROR)
