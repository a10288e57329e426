"""Walks two runs of one model a node at a time, and finds the first node at which they part."""

from collections.abc import Collection, Iterator, Mapping

from onnxdoctor.comparison.side import Values
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import names_in, shape_in
from onnxdoctor.inference.blame import swallowed
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.stepping.stepper import Stepper
from onnxdoctor.runtime.values import Value


def in_step(
    runner: Runner, a: Values, b: Values
) -> Iterator[tuple[Node, dict[str, tuple[Value, Value]]]]:
    """Each node of the main graph, with what it computes in both runs. Raises StepError."""
    runs = (Stepper(runner, descend=False).steps(feeds) for feeds in (a, b))
    for ours, theirs in zip(*runs, strict=True):
        results = zip(ours.node.outputs, ours.results, theirs.results, strict=False)
        yield ours.node, {n: (x.value, y.value) for n, x, y in results if x and y and not x.stored}


def first_spoilt(
    analysis: Analysis, verdicts: Mapping[str, bool], output: str, sizes: Collection[str]
) -> Node | None:
    """Back from the output through spoilt values, which passes by a harmless difference.

    `verdicts` says of each value that could be judged whether it is spoilt. `sizes` name the axis
    along which the two runs should agree.
    """
    main = analysis.model.main
    if not verdicts.get(output) or output not in main.producers:
        return None
    name: str | None = output
    while name is not None:
        maker = main.producers[name]
        span = main.in_order(main.upstream([maker], verdicts.keys()))
        spoilt = (n for node in span for n in node.reads if verdicts.get(n) and n in main.producers)
        name = min(spoilt, key=lambda n: main.producers[n].index, default=None)
    # In between lie values whose axes cannot be told. One that loses the size is the likeliest.
    return next((node for node in span if _loses_size(analysis, node, sizes)), maker)


def _loses_size(analysis: Analysis, node: Node, sizes: Collection[str]) -> bool:
    visit = analysis.visit(node)
    had, has = (
        names_in(dim for value in values for dim in shape_in(value)) & {*sizes}
        for values in (visit.operands, visit.results)
    )
    has_data = any(value and value.from_data for value in visit.results)
    if had and not has and has_data and not traits_of(node).reads_shape_only:
        return True
    data, target = [*visit.operands, None, None][:2]
    return node.op_type == "Reshape" and bool(swallowed(data, target, shape_in(visit.results[0])))
