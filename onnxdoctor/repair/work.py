"""Counts how much of a model's arithmetic is done in integers, and how much in float16."""

from collections.abc import Callable

import numpy as np

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.inference.cost.macs import macs_of
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.model.graph import Model
from onnxdoctor.repair.workspace import Feeds


class Work:
    """The multiply-accumulates of each node on the given inputs. A loop's body counts once."""

    def __init__(self, model: Model, feeds: Feeds) -> None:
        shapes = {name: v.shape for name, v in feeds.items() if isinstance(v, np.ndarray)}
        analysis = analyse(model, Pins(shapes=shapes))
        counted = ((visit, macs_of(analysis, visit)) for visit in analysis.visits())
        self._counts = [(visit, macs) for visit, macs in counted if isinstance(macs, int) and macs]
        self._total = sum(macs for _, macs in self._counts)

    def share(self, is_counted: Callable[[Visit], bool]) -> float | None:
        """Returns the share of the work that the chosen nodes do, or None if none was counted."""
        counted = sum(macs for visit, macs in self._counts if is_counted(visit))
        return counted / self._total if self._total else None


def in_float16(visit: Visit) -> bool:
    return dtype_in(visit.results[0]) == "float16"


def in_integers(visit: Visit) -> bool:
    """Returns whether a node is expected to run in an integer kernel.

    A runtime fuses a float node into one if both its factors come from DequantizeLinear. Operators
    such as MatMulNBits, in which only the weight is quantised, count as float.
    """
    makers = (getattr(value and value.maker, "op_type", None) for value in visit.operands[:2])
    if is_quantised(visit.node):
        return not visit.node.op_type.endswith(("NBits", "Bnb4"))
    return all(maker == "DequantizeLinear" for maker in makers)
