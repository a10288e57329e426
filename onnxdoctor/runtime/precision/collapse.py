"""Outputs of a quantised model that have lost all their variety."""

from collections.abc import Iterator, Mapping

import numpy as np

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model.arrays import is_float, is_uniform
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.rules.runtime.collapsed_output import COLLAPSED_OUTPUT
from onnxdoctor.runtime.summary import show
from onnxdoctor.runtime.values import Value, tensors_in

MIN_ELEMENTS = 8


def find(
    analysis: Analysis, feeds: Mapping[str, Value], outputs: Mapping[str, Value]
) -> Iterator[Finding]:
    main, operators = analysis.model.main, analysis.model.operators
    if not any(map(is_quantised, operators)) or any(
        traits_of(n).sized_by_values for n in operators
    ):
        return
    if all(is_uniform(tensor) for value in feeds.values() for tensor in tensors_in(value)):
        return
    for name, tensor in outputs.items():
        if not isinstance(tensor, np.ndarray) or not is_float(tensor) or tensor.size < MIN_ELEMENTS:
            continue
        if is_uniform(tensor) and any(map(is_quantised, main.upstream(main.makers([name])))):
            message = f"all {tensor.size:,} elements of `{name}` are {show(tensor.item(0))}"
            cure = "compare it with the float model: `onnxdoctor diff --run` names the node"
            yield Finding(COLLAPSED_OUTPUT, message, cure, main.producers[name], name)
