"""Finds the nodes that may carry an id as a float, which float16 would round above 2048."""

from collections.abc import Callable, Iterable, Sequence

from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.traits import Traits
from onnxdoctor.inference.values import Value
from onnxdoctor.model.constants import is_constant
from onnxdoctor.model.graph import Node
from onnxdoctor.repair.float16.slots import SINGLE

_WHOLE = ("int16", "uint16", "int32", "uint32", "int64", "uint64")


def carrying_ids(analysis: Analysis) -> set[Node]:
    """Returns the float32 nodes through which an id may pass.

    A float is taken for an id if it comes from an input or a constant and is then used as an
    integer, or if it was cast from an integer and reaches an output unchanged.
    """
    visits, main = [*analysis.visits()], analysis.model.main
    readers = [visit for visit in visits if _reads_ids(visit)]
    read = (visit.operands[0] for visit in readers)
    returned = (analysis.value(main, name) for name in main.outputs)
    return {
        *(visit.node for visit in readers),
        *_between(visits, _is_input_or_constant, read, lambda t: t.rearranges or t.elementwise),
        *_between(visits, _is_cast_from_integer, returned, lambda traits: traits.rearranges),
    }


def _between(
    visits: Sequence[Visit],
    is_start: Callable[[Value], bool],
    ends: Iterable[Value | None],
    carries: Callable[[Traits], bool],
) -> set[Node]:
    """Returns the nodes on float32 paths from a start to one of `ends`.

    A path leads only through operators whose traits `carries` accepts.
    """
    after: set[object] = set()
    for visit in visits:
        floats = (value for value in visit.operands if value and dtype_in(value) == SINGLE)
        if carries(traits_of(visit.node)) and any(is_start(v) or v.maker in after for v in floats):
            after.add(visit.node)
    found: set[Node] = set()
    for value in (waiting := [*filter(None, ends)]):
        maker = value.maker
        is_on_the_way = dtype_in(value) == SINGLE and (maker in after or is_start(value))
        if is_on_the_way and isinstance(maker, Node) and maker not in found:
            found.add(maker)
            waiting += filter(None, value.sources)
    return found


def _is_input_or_constant(value: Value) -> bool:
    return not isinstance(value.maker, Node) or is_constant(value.maker)


def _is_cast_from_integer(value: Value) -> bool:
    is_cast = isinstance(value.maker, Node) and value.maker.op_type == "Cast"
    return is_cast and any(dtype_in(source) in _WHOLE for source in value.sources)


def _reads_ids(visit: Visit) -> bool:
    op_type = visit.node.op_type
    is_cast = op_type in ("Cast", "CastLike") and dtype_in(visit.results[0]) in _WHOLE
    return (is_cast or op_type == "OneHot") and dtype_in(visit.operands[0]) == SINGLE
