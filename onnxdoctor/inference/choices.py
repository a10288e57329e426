"""The values that string and integer attributes can take. Schemas state them only in prose."""

from onnxdoctor.model.schemas import MICROSOFT, Schema

_FLAG = "0 1"
_PADDINGS = "NOTSET SAME_UPPER SAME_LOWER VALID"
_DIRECTIONS = "forward reverse bidirectional"
_TRANSFORMS = "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT"
_SCATTER = "none add mul max@18 min@18 mean@29"

# A key is `attribute` or `Operator.attribute`. `word@18` is valid from that version of the
# operator on, and `word@-13` before it.
_CHOICES = {
    "auto_pad": _PADDINGS,
    "approximate": "none tanh",
    "direction": _DIRECTIONS,
    "kernel_type": "LINEAR POLY RBF SIGMOID",
    "post_transform": _TRANSFORMS,
    "reduction": "none sum mean",
    "round_mode": "up down nearest",
    "BitShift.direction": "LEFT RIGHT",
    "CastMap.cast_to": "TO_FLOAT TO_STRING TO_INT64",
    "CastMap.map_form": "DENSE SPARSE",
    "CausalConvWithState.activation": "none silu swish",
    "DepthToSpace.mode": "DCR CRD",
    "GridSample.mode": "nearest bilinear@-20 bicubic@-20 linear@20 cubic@20",
    "GridSample.padding_mode": "zeros border reflection",
    "ImageDecoder.pixel_format": "RGB BGR Grayscale",
    "LinearAttention.update_rule": "linear gated delta gated_delta",
    "Momentum.mode": "standard nesterov",
    "Normalizer.norm": "MAX L1 L2",
    "Pad.mode": "constant reflect edge wrap",
    "Resize.coordinate_transformation_mode": "half_pixel pytorch_half_pixel align_corners "
    "asymmetric tf_crop_and_resize half_pixel_symmetric@19 tf_half_pixel_for_nn",
    "Resize.keep_aspect_ratio_policy": "stretch not_larger not_smaller",
    "Resize.mode": "nearest linear cubic@11",
    "Resize.nearest_mode": "round_prefer_floor round_prefer_ceil floor ceil",
    "RoiAlign.coordinate_transformation_mode": "half_pixel output_half_pixel",
    "RoiAlign.mode": "avg max",
    "ScatterElements.reduction": _SCATTER,
    "ScatterND.reduction": _SCATTER,
    "SpaceToDepth.mode": "DCR CRD",
    "StringNormalizer.case_change_action": "LOWER UPPER NONE",
    "TensorScatter.mode": "linear circular",
    "TfIdfVectorizer.mode": "TF IDF TFIDF",
    "TreeEnsembleRegressor.aggregate_function": "AVERAGE SUM MIN MAX",
    "Upsample.mode": "nearest linear bilinear@-7",
    # Integers. A flag is here only if other values are refused, and not if they count as true.
    "center_point_box": _FLAG,
    "exclusive": _FLAG,
    "fmod": _FLAG,
    "layout": _FLAG,
    "new_axis": _FLAG,
    "qk_matmul_output_mode": "0 1 2 3",
    "reverse": _FLAG,
    "storage_order": _FLAG,
    "LpNormalization.p": "1 2",
    "TreeEnsemble.aggregate_function": "0 1 2 3",
    "TreeEnsemble.post_transform": "0 1 2 3 4",
    "Unique.sorted": _FLAG,
}
_MICROSOFT_CHOICES = {
    "auto_pad": _PADDINGS,
    "DynamicQuantizeLSTM.direction": _DIRECTIONS,
    "GroupNorm.activation": _FLAG,
    "GroupQueryAttention.causal": _FLAG,
    "MatMulBnb4.quant_type": "0 1",
    "MatMulNBits.bits": "2 3 4 5 6 7 8",
    "SkipGroupNorm.activation": _FLAG,
}


def choices(schema: Schema, attribute: str) -> dict[str, bool] | None:
    """Each value that some version takes, and whether this version does."""
    table = _CHOICES if schema.native else _MICROSOFT_CHOICES if schema.domain == MICROSOFT else {}
    words = table.get(f"{schema.name}.{attribute}") or table.get(attribute)
    if words is None:
        return None
    found = {}
    for word in words.split():
        value, _, mark = word.partition("@")
        version = int(mark or 0)
        found[value] = schema.since >= version if version >= 0 else schema.since < -version
    return found
