"""A quantised tensor loses its values, for a reason that can be seen.

`diff --run` looks at the nodes that cost the outputs most, when those do not match:

- one scale is shared by the parts of a Concat that differ in size, such as boxes and scores;
- one scale covers a tensor whose largest channel is far above the typical one;
- values lie outside the calibrated range, and are clipped;
- a bias is clipped at the limit of int32;
- the scale is 0.

## How to mend it

Leave that node in float, quantise per channel, or calibrate on more typical inputs: the help says
which.
"""

from onnxdoctor.core.rule import WARNING, Rule

QUANTIZATION_LOSS = Rule(__name__, WARNING)
