"""A part of what `run` looks at was left out.

An output has no expected value; a set of test data has no outputs; `compare_torch` found no other
size of an axis; or the trace, the profile or the search for float16 overflow stopped early, most
often at the time limit. That part is unchecked, and has not passed.

## How to mend it

Add the output to the expected values, or raise `--timeout`.
"""

from onnxdoctor.core.rule import WARNING, Rule

NOT_WATCHED = Rule(__name__, WARNING)
