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
from onnx.reference.ops import load_op

from onnxdoctor.inference import custom
from onnxdoctor.model.blob import Extent
from onnxdoctor.model.graph import Model, Origin
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.runtime.backends import reference_ops
from onnxdoctor.runtime.backends.messages import NodeTime, Portable
from onnxdoctor.runtime.backends.reference_model import prepare
from onnxdoctor.runtime.options import Backend
from onnxdoctor.runtime.protos import declared_type, to_array
from onnxdoctor.runtime.values import Array, Value

# The evaluator has no earlier DequantizeLinear. This version only adds element types.
_DEQUANTIZE_SINCE = 19


class ReferenceSession:
    def __init__(self, portable: Portable, backend: Backend) -> None:
        warnings.simplefilter("ignore")  # numpy's, of what is reported at its node
        beside = Path(portable.folder, "model") if portable.folder else None
        model = Model(pb.ModelProto.FromString(portable.content), Origin(Extent.of(b""), beside))
        operators = [*_custom_operators(backend), *reference_ops.OPERATORS]  # the first one wins
        prepare(model, {(operator.op_domain, operator.__name__) for operator in operators})

        class Evaluator(ReferenceEvaluator):
            """Functions and subgraphs get an evaluator of this class too."""

            def __init__(self, proto: Any, **options: Any) -> None:
                options["new_ops"] = operators
                super().__init__(proto, **options)

            def _load_impl(self, node: pb.NodeProto, input_types: Any = None) -> Any:
                is_early = node.domain == "" and self.opsets.get("", 0) < _DEQUANTIZE_SINCE
                is_own = ("", node.op_type) in self.new_ops_
                if node.op_type == "DequantizeLinear" and is_early and not is_own:
                    return load_op("", node.op_type, _DEQUANTIZE_SINCE)
                return super()._load_impl(node, input_types)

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


def _custom_operators(backend: Backend) -> Iterator[type[OpRun]]:
    for module in filter(None, map(custom.load, backend.custom_ops)):
        for found in vars(module).values():
            is_operator = isinstance(found, type) and issubclass(found, OpRun)
            if is_operator and not found.__module__.startswith("onnx."):
                yield found
