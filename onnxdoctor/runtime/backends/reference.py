"""onnx's reference evaluator, with mapped weights and the user's own operators."""

from __future__ import annotations

import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from onnxdoctor.inference import custom
from onnxdoctor.model import editing
from onnxdoctor.model.blob import Extent
from onnxdoctor.model.graph import Graph, Model, Origin
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.tensors import loaded, stored_tensors
from onnxdoctor.runtime.backends import reference_ops
from onnxdoctor.runtime.backends.messages import NodeTime, Portable
from onnxdoctor.runtime.options import Backend
from onnxdoctor.runtime.protos import declared_type, to_array
from onnxdoctor.runtime.values import Array, Value


class ReferenceSession:
    def __init__(self, portable: Portable, backend: Backend) -> None:
        warnings.simplefilter("ignore")  # numpy's, of what is reported at its node
        beside = Path(portable.folder, "model") if portable.folder else None
        model = Model(pb.ModelProto.FromString(portable.content), Origin(Extent.of(b""), beside))
        _prepare(model)
        operators = [*_custom_operators(backend), *reference_ops.OPERATORS]  # the first one wins

        class Evaluator(ReferenceEvaluator):
            """Functions and subgraphs get an evaluator of this class too."""

            def __init__(self, proto: Any, **options: Any) -> None:
                options["new_ops"] = operators
                super().__init__(proto, **options)

            def retrieve_external_data(self, initializer: pb.TensorProto) -> Array:
                return to_array(initializer, model)

        self._evaluator = Evaluator(model.proto)
        self._types = {o.name: declared_type(o.type) for o in model.proto.graph.output}

    def run(self, feeds: Mapping[str, Value]) -> dict[str, Value]:
        fed = {name: reference_ops.to_reference(value) for name, value in feeds.items()}
        results = self._evaluator.run(list(self._types), fed)
        return {
            name: reference_ops.from_reference(result, kind)
            for (name, kind), result in zip(self._types.items(), results, strict=True)
        }

    def time_nodes(self, feeds: Mapping[str, Value], warmup: int, runs: int) -> list[NodeTime]:
        totals: Counter[tuple[str, str]] = Counter()

        def timed(run: Callable[..., Any], node: pb.NodeProto) -> Callable[..., Any]:
            def call(*operands: Any, **options: Any) -> Any:
                start = time.perf_counter_ns()
                results = run(*operands, **options)
                totals[node.name, node.op_type] += time.perf_counter_ns() - start
                return results

            return call

        for operator in self._evaluator.rt_nodes_:
            operator.run = timed(operator.run, operator.onnx_node)
        for number in range(warmup + runs):
            if number == warmup:
                totals.clear()
            self.run(feeds)
        return [NodeTime(*node, total / runs / 1e9) for node, total in totals.items()]


def _prepare(model: Model) -> None:
    """Make it what the evaluator assumes: sorted, and with nothing left to defaults."""
    for stored in stored_tensors(model):
        if not isinstance(stored.holder, Graph) and stored.has_external_data:
            stored.proto.CopyFrom(loaded(stored.proto, model))
    for graph in model.graphs:
        if not graph.is_sorted:
            editing.reorder(graph, graph.order)
    for imports in (model.proto.opset_import, *(f.opset_import for f in model.proto.functions)):
        for entry in imports:
            entry.domain = "" if entry.domain == "ai.onnx" else entry.domain
    for node in model.nodes:
        node.proto.domain = node.domain
        if (body := model.functions.get(node.key)) and isinstance(body.proto, pb.FunctionProto):
            defaults = body.proto.attribute_proto
            node.proto.attribute.extend(a for a in defaults if node.attribute(a.name) is None)
            node.proto.op_type += node.proto.overload and f":{node.proto.overload}"
    rank = {id(body.proto): position for position, body in enumerate(_callees_first(model))}
    for function in model.proto.functions:
        function.attribute.extend(default.name for default in function.attribute_proto)
        function.name += function.overload and f":{function.overload}"
    model.proto.functions.sort(key=lambda function: rank[id(function)])


def _callees_first(model: Model) -> list[Graph]:
    order: list[Graph] = []
    seen: set[Graph] = set()

    def visit(body: Graph) -> None:
        if body not in seen:
            seen.add(body)
            for node in (node for graph in body.walk() for node in graph.nodes):
                if callee := model.functions.get(node.key):
                    visit(callee)
            order.append(body)

    for body in model.bodies:
        visit(body)
    return order


def _custom_operators(backend: Backend) -> Iterator[type[OpRun]]:
    for module in filter(None, map(custom.load, backend.custom_ops)):
        for found in vars(module).values():
            is_operator = isinstance(found, type) and issubclass(found, OpRun)
            if is_operator and not found.__module__.startswith("onnx."):
                yield found
