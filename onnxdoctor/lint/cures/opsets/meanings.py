"""What changed between two versions of an operator, beyond what their signatures say.

Each entry comes from comparing the operator's specification in the two versions. It has a step down
and a step up, and a step raises UndecidedError if the other version cannot compute the same.
"""

from collections.abc import Callable

from onnxdoctor.inference.facts import UndecidedError
from onnxdoctor.inference.protos import INT64_MAX
from onnxdoctor.lint.cures.opsets.crossing import Crossing, require
from onnxdoctor.model import dtypes, schemas
from onnxdoctor.model.tensors import make_tensor
from onnxdoctor.symbolic import lower, total

Step = Callable[[Crossing], None]
# For each domain, the newest opset whose specification was compared. No operator is converted to or
# from a later version.
REVIEWED = {"": 29, schemas.ML: 5}
_REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod SumSquare"


def _as_it_is(_node: Crossing) -> None:
    pass


def _never(_node: Crossing) -> None:
    raise UndecidedError


def _without(name: str, *values: str) -> Step:
    return lambda node: require(node.setting(name) not in values)


def _dft_down(node: Crossing) -> None:
    (axis,) = node.ints(2) if node.has(2) else (-2,)
    node.set("axis", axis % node.rank())
    del node.proto.input[2:]


def _dft_up(node: Crossing) -> None:
    node.proto.input[:] = [*node.node.inputs, ""][:2]
    node.proto.input.append(node.new.scalar("int64", node.take("axis")))


def _late_windows(node: Crossing) -> list[int] | None:
    """Returns the end padding with which a pool needs no `ceil_mode`, if the versions differ.

    With `ceil_mode`, a window may start in the padding, and opset 22 drops such a window. With the
    returned padding, rounding down gives just the other windows. Returns None if no window can
    start there.
    """
    kernel = node.setting("kernel_shape")
    ones, ends = [1] * len(kernel), node.setting("pads", [0] * 2 * len(kernel))[len(kernel) :]
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, node.setting("dilations", ones), strict=True)]
    axes = [*zip(ends, node.setting("strides", ones), spans, strict=True)]
    if not node.setting("ceil_mode") or all(end + step <= span for end, step, span in axes):
        return None
    return [min(end + step, span) - 1 for end, step, span in axes]


def _pool_down(node: Crossing) -> None:
    if (ends := _late_windows(node)) is not None:
        require(node.setting("auto_pad") == "NOTSET" and not node.setting("count_include_pad"))
        node.set("pads", [*node.setting("pads", [0] * len(ends))[: len(ends)], *ends])
        node.take("ceil_mode")


def _pool_up(node: Crossing) -> None:
    require(_late_windows(node) is None)


def _undilated(node: Crossing) -> None:
    require({*node.take("dilations", ())} <= {1})


def _shape_down(node: Crossing) -> None:
    bounds, new = (node.take("start"), node.take("end", INT64_MAX)), node.new
    if bounds != (0, INT64_MAX):
        node.replace("Slice", new.op("Shape", node.node.inputs[0]), *map(new.ints, bounds))


def _all_pads(node: Crossing) -> list[int]:
    rank, pads = node.rank(), node.ints(1)
    axes = [axis % rank for axis in node.ints(3)] if node.has(3) else [*range(rank)]
    places = dict(zip([*axes, *(axis + rank for axis in axes)], pads, strict=True))
    return [places.get(at, 0) for at in range(2 * rank)]


def _pad_axes_down(node: Crossing) -> None:
    if node.has(3):
        node.proto.input[1] = node.new.ints(*_all_pads(node))
        del node.proto.input[3:]


def _wrap_down(node: Crossing) -> None:
    if node.setting("mode") != "wrap":
        return
    data, new, pads, rank = node.node.inputs[0], node.new, _all_pads(node), node.rank()
    require(min(pads, default=0) >= 0)
    for axis, (before, after) in enumerate(zip(pads[:rank], pads[rank:], strict=True)):
        if before or after:
            length = new.axis(data, axis)
            places = new.positions(new.op("Add", length, new.ints(before + after)))
            places = new.op("Mod", new.op("Sub", places, new.ints(before)), length)
            data = new.op("Gather", data, places, axis=axis)
    node.replace("Identity", data)


def _pad_up(node: Crossing) -> None:
    new = node.new
    node.proto.input[1:] = (
        new.ints(*node.take("pads")),
        new.scalar(node.dtype(), node.take("value")),
    )


def _clip_up(node: Crossing) -> None:
    dtype, new = node.dtype(), node.new
    for name in ("min", "max"):
        is_open = dtype != "float64" and not node.node.attribute(name)
        bound = node.take(name)
        node.proto.input.append("" if is_open else new.cast(new.scalar("float32", bound), dtype))


def _grid_down(node: Crossing) -> None:
    require(node.rank() == 4)
    node.set("mode", mode if (mode := node.setting("mode")) == "nearest" else f"bi{mode}")


def _grid_up(node: Crossing) -> None:
    node.set("mode", node.setting("mode").removeprefix("bi"))


def _softmax_down(node: Crossing) -> None:
    """Moves the axis to the end: before opset 13, these worked over all axes from `axis` on."""
    if (axis := node.setting("axis")) == -1 or axis == node.rank() - 1:
        return
    order, new = [*range(node.rank())], node.new
    order[axis], order[-1] = order[-1], order[axis]
    moved = new.op("Transpose", node.node.inputs[0], perm=order)
    node.replace("Transpose", new.op(node.node.op_type, moved, axis=-1), perm=order)


def _softmax_up(node: Crossing) -> None:
    if (axis := node.setting("axis")) != -1 and axis != node.rank() - 1:
        data, new = node.node.inputs[0], node.new
        flat = new.op(node.node.op_type, new.op("Flatten", data, axis=axis), axis=-1)
        node.replace("Reshape", flat, new.op("Shape", data))


def _resize_inputs_down(node: Crossing) -> None:
    for at in (at for at in (1, 2) if not node.has(at)):
        node.proto.input[at] = node.new.constant("float32", [0], [])


def _resize_inputs_up(node: Crossing) -> None:
    require(node.setting("coordinate_transformation_mode") != "tf_half_pixel_for_nn")
    if node.has(3):
        node.proto.input[2] = ""


def _resize_up(node: Crossing) -> None:
    """Spells out that Resize sampled from the corner before opset 11.

    The old specification did not say how `nearest` shrinks, so that case is refused.
    """
    if node.setting("mode") == "nearest":
        scales = node.known(1, lambda tensor: tensor.elements) or ()
        require(all(isinstance(scale, int | float) and scale >= 1 for scale in scales))
        node.set("nearest_mode", "floor")
    node.set("coordinate_transformation_mode", "asymmetric")
    node.proto.input.insert(1, node.new.constant("float32", [0], []))


def _roi_down(node: Crossing) -> None:
    require(node.take("coordinate_transformation_mode") == "output_half_pixel")


def _roi_up(node: Crossing) -> None:
    node.set("coordinate_transformation_mode", "output_half_pixel")


def _split_down(node: Crossing) -> None:
    """Replaces `num_outputs` by explicit sizes.

    The last part is smaller if they cannot be equal.
    """
    if (count := node.take("num_outputs")) is None:
        return
    axis, new = node.setting("axis"), node.new
    size = node.known(0, lambda tensor: (tensor.shape or ())[axis:][:1])
    if size and isinstance(size[0], int):
        each = -(-size[0] // count)
        parts = new.ints(*[each] * (count - 1), size[0] - each * (count - 1))
    else:
        length = new.axis(node.node.inputs[0], axis)
        part = new.op("Div", new.op("Add", length, new.ints(count - 1)), new.ints(count))
        last = new.op("Sub", length, new.op("Mul", part, new.ints(count - 1)))
        parts = new.join([*[part] * (count - 1), last])
    node.proto.input[1:] = [parts]


def _split_up(node: Crossing) -> None:
    if not node.has(1):
        node.set("num_outputs", len(node.node.outputs))


def _reduce_down(node: Crossing) -> None:
    is_idle = node.take("noop_with_empty_axes")
    if not (node.has(1) and node.ints(1)):
        require(not is_idle)
        del node.proto.input[1:]


def _reshape_down(node: Crossing) -> None:
    """Drops `allowzero` if that changes nothing. Without it, a 0 copies the input's size."""

    def is_alike(at: int) -> bool:
        own = node.known(0, lambda tensor: tensor.shape or ())
        return sizes[at] == -1 or lower(sizes[at]) > 0 or own[at : at + 1] == sizes[at : at + 1]

    if node.take("allowzero"):
        sizes = node.known(1, lambda tensor: tensor.sizes)
        require(all(map(is_alike, range(len(sizes)))))


def _per_tensor(node: Crossing) -> None:
    require(node.known(1, lambda tensor: tensor.size) == 1)
    node.take("axis")


def _dropout_down(node: Crossing) -> None:
    require(not node.has(2) or node.known(2, lambda tensor: tensor.elements) in ((0,), (False,)))
    node.take("seed")
    del node.proto.input[1:]


def _dropout_up(node: Crossing) -> None:
    node.take("ratio")  # the ratio matters only in training


def _constant_down(node: Crossing) -> None:
    for name, dtype in (("int", "int64"), ("float", "float32")):
        if (one := node.take(f"value_{name}")) is not None:
            node.set("value", make_tensor(dtype, (), [one]))
        if (many := node.take(f"value_{name}s")) is not None:
            node.set("value", make_tensor(dtype, [len(many)], many))


def _shift_down(node: Crossing) -> None:
    """Requires a shift below the type's width, since others were undefined before opset 28."""
    most = dtypes.BY_NAME[node.dtype()].bits - 1
    require(node.known(1, lambda tensor: tensor.lies_within(0, most)))


def _transposed_up(node: Crossing) -> None:
    """Refuses computed padding, since opset 11 swapped the side that gets its odd element."""
    require(node.setting("output_shape") is None and "SAME" not in node.setting("auto_pad"))


def _attention_down(node: Crossing) -> None:
    """Requires a mask as long as the keys, since only opset 24 allows a shorter one."""
    if node.has(3):
        keys = [node.known(at, lambda t: t.dims[-2]) for at in (1, 4) if node.has(at)]
        require(node.known(3, lambda tensor: tensor.dims[-1:]) == (total(keys),))


def _cast_across(node: Crossing) -> None:
    """Refuses the `fnuz` types: infinity saturates in them from opset 24, and was NaN before."""
    is_like = node.node.op_type == "CastLike"
    dtype = node.dtype(1) if is_like else dtypes.name_of(node.setting("to")) or ""
    require(not dtype.endswith("fnuz"))


def _labels_across(node: Crossing) -> None:
    """Refuses a key that is NaN or repeated, since version 4 gave those a meaning of their own."""
    for kind in ("floats", "int64s", "strings"):
        keys = node.setting(f"keys_{kind}", ())
        require(len({*keys}) == len(keys) and "nan" not in map(repr, keys))


_CHANGES: list[tuple[str, int, Step, Step]] = [
    ("BitShift", 28, _shift_down, _as_it_is),
    ("Mod", 28, lambda n: require(n.setting("fmod") or "int" in n.dtype()), _as_it_is),
    ("Gemm", 29, lambda node: require(node.rank() == 2), _as_it_is),
    ("Attention", 24, _attention_down, _as_it_is),
    ("Cast CastLike", 24, _cast_across, _cast_across),
    ("MaxPool AveragePool LpPool", 22, _pool_down, _pool_up),
    ("GroupNormalization", 21, _never, _never),  # its scale went from per group to per channel
    ("DFT", 20, _dft_down, _dft_up),
    ("GridSample", 20, _grid_down, _grid_up),
    ("Pad", 19, _wrap_down, _as_it_is),
    ("Resize", 19, _without("coordinate_transformation_mode", "half_pixel_symmetric"), _as_it_is),
    ("AveragePool", 19, _undilated, _as_it_is),
    ("LpPool", 18, _undilated, _as_it_is),
    ("Pad", 18, _pad_axes_down, _as_it_is),
    ("ScatterElements ScatterND", 18, _without("reduction", "max", "min"), _as_it_is),
    ("Split", 18, _split_down, _split_up),
    (" ".join(f"Reduce{name}" for name in _REDUCTIONS.split()), 18, _reduce_down, _as_it_is),
    ("RoiAlign", 16, _roi_down, _roi_up),
    ("Shape", 15, _shape_down, _as_it_is),
    ("Reshape", 14, _reshape_down, _as_it_is),
    ("BatchNormalization", 14, _as_it_is, lambda n: require(not any(n.node.outputs[1:]))),
    ("ReduceSum", 13, _reduce_down, _as_it_is),
    ("QuantizeLinear DequantizeLinear", 13, _per_tensor, _as_it_is),
    ("Resize", 13, _resize_inputs_down, _resize_inputs_up),
    ("Softmax LogSoftmax Hardmax", 13, _softmax_down, _softmax_up),
    ("Constant", 12, _constant_down, _as_it_is),
    ("Dropout", 12, _dropout_down, _dropout_up),
    ("Clip", 11, _never, _clip_up),
    ("ConvTranspose", 11, _never, _transposed_up),
    ("Pad", 11, _never, _pad_up),
    ("Resize", 11, _never, _resize_up),
    ("Scatter", 11, _never, lambda node: node.become("ScatterElements")),
    ("Upsample", 10, _never, lambda node: node.become("Resize")),
    ("Scan", 9, _never, _never),  # before opset 9, it had a batch axis
    ("LabelEncoder", 4, _labels_across, _labels_across),
    ("LabelEncoder", 2, _never, _never),
]
STEPS = {(name, since): (down, up) for names, since, down, up in _CHANGES for name in names.split()}
