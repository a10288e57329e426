"""The kinds of input and of axis, and how one is told from another."""

from collections.abc import Iterator
from enum import Enum, auto
from math import prod

from onnxdoctor.inference.axes import FreeAxis, tensor_of
from onnxdoctor.inference.facts import Seq, Tensor
from onnxdoctor.inference.masks import HALF_MASK
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.roles import names
from onnxdoctor.inference.values import Value
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Graph, Node

MAX_SETTING = 8  # elements of an input that holds settings, such as a speed and a noise scale


class InputKind(Enum):
    DATA = auto()
    MASK = auto()
    PADDING_MARKS = auto()
    ADDED_MASK = auto()  # it is added to attention scores
    POSITIONS = auto()
    LENGTHS = auto()
    PAST_LENGTH = auto()
    SAMPLE_RATE = auto()
    SETTING = auto()
    CACHE = auto()

    @property
    def is_mask(self) -> bool:
        return self in _MASK_LEVELS

    @property
    def shows(self) -> float:
        """The element with which a mask of this kind lets a position through."""
        return _MASK_LEVELS[self][0]

    @property
    def hides(self) -> float:
        """The element with which a mask of this kind hides a position."""
        return _MASK_LEVELS[self][1]


_MASK_LEVELS = {
    InputKind.MASK: (1.0, 0.0),
    InputKind.PADDING_MARKS: (0.0, 1.0),
    InputKind.ADDED_MASK: (0.0, HALF_MASK),
}


class AxisKind(Enum):
    BATCH = auto()
    PAST = auto()  # the length of a KV cache
    SIDE = auto()  # of an image
    SAMPLES = auto()  # of audio
    OTHER = auto()


def final_readers(main: Graph, name: str) -> list[tuple[Node, int]]:
    """Who reads an input, and as which operand, also past the nodes that only pass it on."""
    queue: list[tuple[Graph, str]] = [(main, name)]
    seen, found = set(queue), []
    for graph, value in queue:
        for node, position in graph.readers.get(value, ()):
            found.append((node, position))
            queue += (new := [v for v in _passed_on(node, position) if v not in seen])
            seen.update(new)
    return found


def _passed_on(node: Node, position: int) -> Iterator[tuple[Graph, str]]:
    body = node.callee or node.subgraphs.get("body")
    if body is not None:
        yield from ((body, name) for name in body.inputs[position : position + 1])
    elif position in traits_of(node).moves:
        yield from ((node.graph, name) for name in node.outputs if name)


def kind_of_input(main: Graph, value: Value, *, hides_tokens: bool) -> InputKind:
    """`hides_tokens` is true where the graph or the configuration says that it is a mask."""
    name = value.name
    tensor = tensor_of(value.fact.elem if isinstance(value.fact, Seq) else value.fact) or Tensor()
    is_float, shape = tensor.dtype in dtypes.FLOATS, tensor.shape
    if hides_tokens or _is_named_mask(main, name, tensor):
        if is_float and any(node.op_type == "Add" for node, _ in final_readers(main, name)):
            return InputKind.ADDED_MASK
        return InputKind.PADDING_MARKS if names.PADDING_MARKS.search(name) else InputKind.MASK
    if tensor.dtype in dtypes.INTEGER_RANGE:
        if names.POSITIONS.search(name) and shape != ():
            return InputKind.POSITIONS
        if names.LENGTHS.search(name) and len(shape or ()) <= 1:
            return InputKind.PAST_LENGTH if names.CACHE.search(name) else InputKind.LENGTHS
    if names.SAMPLE_RATE.search(name):
        return InputKind.SAMPLE_RATE
    if names.CACHE.search(name) and len(shape or ()) >= 3:
        return InputKind.CACHE
    is_short = prod(size for size in shape or () if isinstance(size, int)) <= MAX_SETTING
    is_setting = is_float and is_short and names.SETTING.search(name)
    return InputKind.SETTING if is_setting else InputKind.DATA


def _is_named_mask(main: Graph, name: str, tensor: Tensor) -> bool:
    """A name that only starts with the word, such as `mask_logits`, may be of data about a mask."""
    if names.MASK_LAST.search(name):
        return True
    if not names.MASK_WORD.search(name):
        return False
    readers = final_readers(main, name)
    is_switch = any(node.op_type in ("Where", "Not") and at == 0 for node, at in readers)
    return tensor.dtype == "bool" or is_switch


def kind_by_place(axis: FreeAxis, of_input: InputKind) -> AxisKind:
    """For an axis that is neither the batch nor made of audio samples."""
    tensor = axis.tensor
    if of_input is InputKind.CACHE and axis.position == tensor.rank - 2:
        return AxisKind.PAST
    is_image = is_signal(axis) and tensor.rank == 4 and not of_input.is_mask
    is_side = axis.position in ((1, 2) if tensor.dims[-1] in (1, 3) else (2, 3))
    is_length = names.LENGTH_AXIS.search(axis.symbol.name)
    return AxisKind.SIDE if is_image and is_side and not is_length else AxisKind.OTHER


def is_signal(axis: FreeAxis) -> bool:
    """Whether its input has a type that pictures and sound come in."""
    return axis.tensor.dtype in dtypes.FLOATS or axis.tensor.dtype == "uint8"
