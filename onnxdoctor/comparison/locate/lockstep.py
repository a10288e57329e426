"""Runs a model on two sets of inputs, node by node, and finds where the runs start to differ."""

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
    """Yields each node of the main graph with its results on `a` and on `b`. Raises StepError."""
    runs = (Stepper(runner, descend=False).steps(feeds) for feeds in (a, b))
    for ours, theirs in zip(*runs, strict=True):
        results = zip(ours.node.outputs, ours.results, theirs.results, strict=False)
        yield ours.node, {n: (x.value, y.value) for n, x, y in results if x and y and not x.stored}


def first_spoilt(
    analysis: Analysis, verdicts: Mapping[str, bool], output: str, sizes: Collection[str]
) -> Node | None:
    """Returns the node at which the difference in `output` starts.

    The search goes back from the output through values that differ, so it ignores a difference that
    does not reach the output. `verdicts` says, for each value that could be compared, whether it
    differs. `sizes` name the axis along which the two runs should agree.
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
    # `span` has the nodes between the last values that agree and the first that differs. Their
    # results could not be compared, so a node that loses the axis is the likeliest cause.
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
