"""What a file for `--custom-ops` imports: the decorator and facts that our own operators use."""

from onnxdoctor.inference.call import CustomCall as Call
from onnxdoctor.inference.facts import Fact, Map, Maybe, Seq, Tensor, shaped
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.sized import Sized
from onnxdoctor.symbolic import Dim, at_least, ceildiv, equal, floordiv, maximum, minimum

__all__ = [
    "Call",
    "Dim",
    "Fact",
    "Map",
    "Maybe",
    "Seq",
    "Sized",
    "Tensor",
    "at_least",
    "ceildiv",
    "equal",
    "floordiv",
    "maximum",
    "minimum",
    "op",
    "shaped",
]
