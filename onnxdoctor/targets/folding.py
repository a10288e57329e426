"""What is left of a model once a runtime has inlined its functions and folded its constant Ifs."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence

from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.dataflow import Labels, propagate
from onnxdoctor.inference.values import Value
from onnxdoctor.model.constants import is_constant
from onnxdoctor.targets.operation import Operation, folds, reads_fixed_shape

_VARIES: Labels[bool] = frozenset([True])


def operations(analysis: Analysis, *, folds_ifs: bool = True) -> list[Operation]:
    """Without constants, and without the nodes that have a fault of their own."""
    varying = _varying(analysis)
    faulty = {f.at for f in analysis.findings if f.is_failure or f.rule.at_load}
    found: dict[object, Operation] = {}
    for visit in _remaining(analysis, varying if folds_ifs else None):
        node, operands = visit.node, visit.operands
        opset = node.graph.opsets.get(node.domain)
        if opset is None or node in faulty or is_constant(node):
            continue
        fixed = [value not in varying for value in operands]
        key = (
            (node.domain, node.op_type, opset, node.graph, *fixed),
            *(value and (value.fact, value.from_data) for value in (*operands, *visit.results)),
            *([visit] if node.subgraphs else (a.SerializeToString() for a in visit.attributes)),
        )
        if alike := found.get(key):
            alike.visits.append(visit)
        else:
            found[key] = Operation(analysis, visit, opset, fixed)
    return list(found.values())


def _varying(analysis: Analysis) -> Container[Value | None]:
    main = analysis.model.main
    # From IR 4 on, an initializer that is an input too can be overridden.
    fed = set(main.inputs if analysis.model.proto.ir_version >= 4 else main.required_inputs)

    def step(visit: Visit, operands: Sequence[Labels[bool]]) -> Labels[bool]:
        fixed = [not labels for labels in operands]
        is_decided = visit.node.op_type == "If" and all(fixed)
        return frozenset() if is_decided or folds(visit, fixed) else _VARIES

    return set(propagate(analysis, step, lambda value: _VARIES if value.name in fed else ()))


def _remaining(analysis: Analysis, varying: Container[Value | None] | None) -> Iterator[Visit]:
    """With no `varying`, every If stays."""
    seen = set(queue := [analysis.main])
    for scope in queue:
        for node in scope.graph.nodes:
            visit = Visit(node, scope)
            bodies = visit.bodies
            is_folded = (
                varying is not None
                and node.op_type == "If"
                and not all(body.runs for body in bodies)
                and not any(value in varying for value in visit.operands)
            )
            if not (is_folded or node.callee):
                yield visit
            queue += (b for b in bodies if b not in seen and (b.runs or not is_folded))
            seen.update(bodies)


def is_taken_out(visit: Visit) -> bool:
    """A Shape of fixed sizes, and a Dropout or an Identity that only passes its input on."""
    node = visit.node
    if reads_fixed_shape(visit):
        return True
    if node.domain or node.op_type not in ("Dropout", "Identity") or visit.is_random:
        return False
    first, *rest = node.outputs or [""]
    return first not in node.graph.outputs and not any(name in node.graph.used for name in rest)
