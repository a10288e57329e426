"""onnxdoctor itself failed, or a shape function from `--custom-ops` did.

It says nothing about the model. The other findings still hold, and the exit status is 2. This
rule cannot be switched off.

## How to mend it

Report it, with the message, the output of `onnxdoctor --version` and, if you can, the model.
"""

from onnxdoctor.core.rule import ERROR, Rule

INTERNAL_ERROR = Rule(__name__, ERROR)
