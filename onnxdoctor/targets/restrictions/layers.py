"""Restrictions of recurrent layers, attention, normalization and dropout."""

from onnxdoctor.inference.facts import product
from onnxdoctor.targets.operation import Operation
from onnxdoctor.targets.restrictions.registry import restriction

RECURRENT = "RNN GRU LSTM"
NORMALIZATIONS = "LayerNormalization RMSNormalization"


@restriction(
    RECURRENT, "with `layout` = 1", "Transpose the sequence to axis 0, and the results back"
)
def batch_first(node: Operation) -> bool:
    return bool(node.setting("layout"))


@restriction(RECURRENT, "with a `clip` of 0", "leave `clip` out, for no clipping")
def zero_clip(node: Operation) -> bool:
    return bool(node.setting("clip") == 0)


@restriction(
    RECURRENT,
    "whose two directions have different activations",
    "split it into a forward and a reverse node",
)
def uneven_directions(node: Operation) -> bool:
    names = node.given.get("activations") or ()
    half = len(names) // 2
    return node.setting("direction") == "bidirectional" and names[:half] != names[half:]


@restriction(
    "com.microsoft.GroupQueryAttention",
    "with a head size that is no multiple of 8",
    "pad each head with zeros, or export the attention unfused",
)
def odd_head_size(node: Operation) -> bool:
    heads = node.setting("num_heads") + (0 if node.has(1) else 2 * node.setting("kv_num_heads"))
    return bool(heads > 0 and (node.size(0, -1) or 0) // heads % 8)


@restriction("Attention", "whose `Q` and `V` differ in type", "Cast them to one type")
def mixed_attention(node: Operation) -> bool:
    return len({node.tensor(0).dtype, node.tensor(2).dtype} - {None}) > 1


@restriction("RotaryEmbedding", "with `rotary_embedding_dim` and no `num_heads`", "set `num_heads`")
def partial_rotation(node: Operation) -> bool:
    return bool(node.setting("rotary_embedding_dim") and not node.setting("num_heads"))


@restriction(NORMALIZATIONS, "whose scale is broadcast", "Expand the scale and the bias first")
def broadcast_scale(node: Operation) -> bool:
    normalized, scale = (node.tensor(0).shape or ())[node.setting("axis") :], node.tensor(1).shape
    if not normalized or scale is None:
        return False
    counts = product(normalized), product(scale)
    return all(isinstance(count, int) for count in counts) and counts[0] != counts[1]


@restriction(
    NORMALIZATIONS,
    "whose scale is broadcast, unless `axis` is 2",
    "Expand the scale and the bias first",
)
def broadcast_scale_off_axis_2(node: Operation) -> bool:
    return bool(broadcast_scale(node)) and node.setting("axis") % node.tensor(0).rank != 2


@restriction(
    "Dropout", "in training mode", "export the model in evaluation mode, or remove the node"
)
def training_dropout(node: Operation) -> bool:
    return bool(any(node.tensor(2).elements or ()))


@restriction("Dropout", "whose `training_mode` is an input", "export the model in evaluation mode")
def switched_dropout(node: Operation) -> bool:
    return any(value and value.from_data for value in node.operands[2:])
