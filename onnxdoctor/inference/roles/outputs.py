"""What a model's outputs stand for: scores, labels, or floats that were rounded to integers."""

from collections.abc import Collection

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import dtype_in, shape_in
from onnxdoctor.inference.dataflow import earlier_forms
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.roles import names
from onnxdoctor.inference.values import Value
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Node

_SOFTMAXES = ("Softmax", "LogSoftmax")
_LEVEL_TYPES = ("int8", "uint8", "int16", "uint16")


def class_axes(analysis: Analysis, stated: Collection[str] = ()) -> dict[str, int]:
    """The outputs that are scores, by their maker or their name, or since they are `stated`."""
    main, found = analysis.model.main, {}
    for name in main.outputs:
        value, maker = analysis.value(main, name), main.producers.get(name)
        if value is None or dtype_in(value) not in dtypes.FLOATS:
            continue
        rank = len(shape_in(value))
        if maker and maker.op_type in _SOFTMAXES and maker.attribute("axis"):
            found[name] = maker.setting("axis")
            continue
        is_head = maker is not None and (
            maker.op_type in _SOFTMAXES
            or (rank == 2 and (maker.op_type in ("Gemm", "MatMul") or traits_of(maker).adds))
        )
        is_likely = (is_head or names.SCORES.search(name)) and not names.FEATURES.search(name)
        if name in stated or is_likely:
            found[name] = 1 if rank > 3 else -1  # a map of classes has them before its sides
    return found


def is_label(value: Value) -> bool:
    """Whether it is the class that scored highest."""
    makers = (source.maker for source in earlier_forms(value) if isinstance(source.maker, Node))
    return dtype_in(value) not in dtypes.FLOATS and any(
        maker.op_type in ("ArgMax", "ArgMin") or maker.op_type.endswith("Classifier")
        for maker in makers
    )


def is_rounded_float(value: Value) -> bool:
    """Whether it holds amounts in a small integer type, as pixels and quantised values do."""
    return dtype_in(value) in _LEVEL_TYPES and any(
        dtype_in(source) in dtypes.FLOATS
        or (isinstance(source.maker, Node) and is_quantised(source.maker))
        for source in earlier_forms(value)
    )
