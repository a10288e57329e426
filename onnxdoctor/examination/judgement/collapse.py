"""Finds outputs of a quantised model whose elements have all collapsed to one value."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from onnxdoctor.examination.rules.runtime.collapsed_output import COLLAPSED_OUTPUT
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import shape_in
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.model.arrays import is_float, is_uniform
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.summary import show
from onnxdoctor.runtime.values import Value, tensors_in
from onnxdoctor.symbolic import SizeKind, symbols_of

MIN_ELEMENTS = 8


def find(
    analysis: Analysis, feeds: Mapping[str, Value], outputs: Mapping[str, Value]
) -> Iterator[Finding]:
    main, operators = analysis.model.main, analysis.model.operators
    if not any(map(is_quantised, operators)):
        return
    if all(is_uniform(tensor) for value in feeds.values() for tensor in tensors_in(value)):
        return
    for name, tensor in outputs.items():
        if not isinstance(tensor, np.ndarray) or not is_float(tensor) or tensor.size < MIN_ELEMENTS:
            continue
        way = main.upstream(main.makers([name])) if is_uniform(tensor) else set()
        if any(map(is_quantised, way)) and not _is_selected(analysis, way):
            message = f"all {tensor.size:,} elements of `{name}` are {show(tensor.item(0))}"
            cure = "compare it with the float model: `onnxdoctor diff --run` names the node"
            yield Finding(COLLAPSED_OUTPUT, message, cure, main.producers[name], name)


def _is_selected(analysis: Analysis, way: Iterable[Node]) -> bool:
    """Whether one of the nodes has a size that depends on the data, as after a threshold.

    Such a result may be padded with one value, and is nothing but padding if nothing passes the
    threshold.
    """
    sizes = symbols_of(d for node in way for v in analysis.visit(node).results for d in shape_in(v))
    return any(size.kind is SizeKind.DATA for size in sizes)
