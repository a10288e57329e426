"""The inputs and outputs that a runtime's API cannot carry."""

from collections.abc import Container, Iterator

from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.facts import Maybe, Tensor
from onnxdoctor.targets.operation import kind_of
from onnxdoctor.targets.target import Concern, Remark


def unfit_ports(
    analysis: Analysis, label: str, fed: Container[str], returned: Container[str], basis: str | None
) -> Iterator[Remark]:
    scope, graph = analysis.main, analysis.model.main
    sides = (("be fed", graph.required_inputs, fed), ("return", graph.outputs, returned))
    for verb, names, carried in sides:
        for name in names:
            value = scope.lookup(name)
            if value is None or "?" in (kind := kind_of(value)):
                continue
            if kind in carried or isinstance(value.fact, Maybe):  # both take some optionals
                continue
            maker = graph.producers.get(name)
            if maker and maker.op_type == "ZipMap":
                remedy = "return the ZipMap's input instead; skl2onnx has the option `zipmap=False`"
            elif isinstance(value.fact, Tensor):
                remedy = "make it float32, with a Cast inside the model"
            else:
                remedy = "pass plain tensors: stack a sequence's items, or give each its own name"
            yield Remark(
                Concern.DOUBT if basis else Concern.REFUSAL,
                f"{label} cannot {verb} `{name}`, of type {kind}",
                remedy,
                Visit(maker, scope) if maker else None,
                value=name,
                basis=basis,
            )
