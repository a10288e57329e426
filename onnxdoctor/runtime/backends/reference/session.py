"""A session of onnx's reference evaluator, with memory-mapped weights and custom operators."""

from __future__ import annotations

import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any

from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from onnxdoctor.model.arrays import Array, to_array
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.types import from_proto
from onnxdoctor.runtime.backend import Session
from onnxdoctor.runtime.backends.reference import operators as own
from onnxdoctor.runtime.backends.reference.preparing import prepare
from onnxdoctor.runtime.backends.reference.retyping import completed, inferred_types
from onnxdoctor.runtime.values import Value
from onnxdoctor.runtime.worker.messages import NodeTime, Portable
from onnxdoctor.runtime.worker.portable import received

_DEQUANTIZE_SINCE = 19  # the first opset in which the evaluator has DequantizeLinear


class ReferenceSession(Session):
    def __init__(self, portable: Portable, modules: Sequence[ModuleType]) -> None:
        warnings.simplefilter("ignore")  # numpy warns of NaN and Inf, which get findings anyway
        model = received(portable)
        operators = [*_custom_operators(modules), *own.OPERATORS]  # of two alike, the first wins
        if model.opsets.get("", _DEQUANTIZE_SINCE) < _DEQUANTIZE_SINCE:
            operators.append(own.DequantizeLinear)
        self._inferred = inferred_types(model)
        prepare(model, {(operator.op_domain, operator.__name__) for operator in operators})

        class Evaluator(ReferenceEvaluator):
            """A subclass, so that functions and subgraphs get the same operators and weights."""

            def __init__(self, proto: Any, **options: Any) -> None:
                options["new_ops"] = operators
                super().__init__(proto, **options)

            def retrieve_external_data(self, initializer: pb.TensorProto) -> Array:
                return to_array(initializer, model)

        self._evaluator = Evaluator(model.proto)
        self._types = {o.name: from_proto(o.type) for o in model.proto.graph.output}

    def run(self, feeds: Mapping[str, Value]) -> dict[str, Value]:
        fed = {name: own.to_reference(value) for name, value in feeds.items()}
        results = self._evaluator.run(list(self._types), fed)
        return {
            name: completed(own.from_reference(result, kind), self._inferred.get(name))
            for (name, kind), result in zip(self._types.items(), results, strict=True)
        }

    def time_nodes(self, feeds: Mapping[str, Value], runs: int) -> list[NodeTime]:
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
        for number in range(1 + runs):
            if number == 1:
                totals.clear()
            self.run(feeds)
        return [NodeTime(*node, total / runs / 1e9) for node, total in totals.items()]


def _custom_operators(modules: Sequence[ModuleType]) -> Iterator[type[OpRun]]:
    for module in modules:
        for found in vars(module).values():
            is_operator = isinstance(found, type) and issubclass(found, OpRun)
            if is_operator and not found.__module__.startswith("onnx."):
                yield found
