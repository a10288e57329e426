"""No output could be compared with what is expected.

A comparison of nothing is not a pass. The file of `--expect` is empty, or its names are not the
model's; `--test-data` finds no stored outputs, or a set that cannot be read or does not fit; or in
`compare_torch`, every result of the module is random.

## How to mend it

Name each expected value after an output. `--save-outputs` writes such a file.
"""

from onnxdoctor.core.rule import ERROR, Rule

NOTHING_COMPARED = Rule(__name__, ERROR)
