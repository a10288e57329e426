"""Restrictions of convolutions, pools and resizing."""

from onnxdoctor.targets.operation import Operation
from onnxdoctor.targets.restrictions.registry import restriction


@restriction(
    "Conv ConvInteger QLinearConv com.microsoft.FusedConv",
    "with `SAME_*` padding and dilations",
    "write the padding out in `pads`",
)
def same_padding_with_dilations(node: Operation) -> bool:
    is_same = node.setting("auto_pad") in ("SAME_UPPER", "SAME_LOWER")
    return is_same and any(step > 1 for step in node.setting("dilations") or ())


@restriction(
    "MaxPool AveragePool LpPool MaxUnpool",
    "with `pads` as large as its kernel",
    "Pad the input first",
)
def pads_beyond_kernel(node: Operation) -> bool:
    pairs = zip(node.setting("pads") or (), (node.setting("kernel_shape") or ()) * 2, strict=False)
    return any(pad >= size for pad, size in pairs)


@restriction("MaxUnpool", "over more than 3 axes", "merge axes, or use ScatterElements")
def many_spatial_axes(node: Operation) -> bool:
    return len(node.setting("kernel_shape") or ()) > 3


@restriction("LRN", "with an even `size`", "use an odd `size`")
def even_window(node: Operation) -> bool:
    return (node.setting("size") or 1) % 2 == 0


@restriction("LRN", "whose `alpha` or `beta` is not positive", "express it with other operators")
def non_positive_factor(node: Operation) -> bool:
    return bool(min(node.setting("alpha"), node.setting("beta")) <= 0)


@restriction("Resize", "with `antialias` in the mode nearest", "leave `antialias` out")
def nearest_antialias(node: Operation) -> bool:
    return bool(node.setting("antialias") and node.setting("mode") == "nearest")


@restriction(
    "Resize", "with `exclude_outside`, unless cubic or antialiased", "leave `exclude_outside` out"
)
def needless_exclusion(node: Operation) -> bool:
    is_wide = node.setting("mode") == "cubic" or node.setting("antialias")
    return bool(node.setting("exclude_outside") and not is_wide)


@restriction("Resize", "that crops by a `roi` of float16", "Cast `roi` to float32")
def half_roi(node: Operation) -> bool:
    crops = node.setting("coordinate_transformation_mode") == "tf_crop_and_resize"
    return crops and (node.tensor(0).dtype, node.tensor(1).dtype) == ("float32", "float16")


@restriction(
    "DFT", "that is both inverse and one-sided", "mirror the spectrum, and unset `onesided`"
)
def inverse_one_sided(node: Operation) -> bool:
    return bool(node.setting("inverse") and node.setting("onesided"))
