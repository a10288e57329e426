"""A real sample cannot be taken through the graphs of a folder.

One of the graphs fails on it, gives NaN, or cannot take what the preprocessor or the graph before
it has made. A graph that the sample does not reach is run on generated inputs.

## How to mend it

The other findings about the folder usually name the cause. If there are none, `run` on the file
that the message names says which node fails.
"""

from onnxdoctor.core.rule import ERROR, Rule

NO_ANSWER = Rule(__name__, ERROR)
