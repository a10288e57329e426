"""The steps that a runtime really ran, each tied to the user's node that it stands for."""

from dataclasses import dataclass

from onnxdoctor.inference.quantised import is_quantised_operator
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Node

CONVERSIONS = ("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear")


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str  # the user's node's, or else the runtime's own
    op_type: str  # the runtime's, such as QLinearConv for a Conv
    seconds: float  # in one run, without the nodes of its subgraphs
    node: Node | None = None  # None for a step that the runtime has added
    provider: str | None = None
    dtype: str | None = None  # of its first operand

    @property
    def is_in_integers(self) -> bool:
        return is_quantised_operator(self.op_type) and self.op_type not in CONVERSIONS

    @property
    def is_in_float(self) -> bool:
        """Whether it computes in floats. A step that only changes a layout or a type does not."""
        is_move = self.op_type.startswith(("Reorder", "Transpose", "Cast", "Memcpy"))
        return self.dtype in dtypes.FLOATS and not (is_move or is_quantised_operator(self.op_type))
