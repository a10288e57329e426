"""A text or a recording is longer than the model takes, so its answer is for its start alone.

An encoder has a limit on its tokens, and Whisper hears 30 seconds at a time. The sample is cut
there, as the model's own preprocessing would cut it. A prompt that is too long for a decoder is
refused instead, since what is left of it would ask something else.

## How to mend it

Split the sample into shorter ones.
"""

from onnxdoctor.core.rule import WARNING, Rule

CUT_SAMPLE = Rule(__name__, WARNING)
