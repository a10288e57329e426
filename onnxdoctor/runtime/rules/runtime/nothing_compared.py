"""`--expect` names no output of the model.

A comparison of nothing is not a pass. The file is empty, or its names are not the model's.

## How to mend it

Name each expected value after an output. `--save-outputs` writes such a file.
"""

from onnxdoctor.core.rule import ERROR, Rule

NOTHING_COMPARED = Rule(__name__, ERROR)
