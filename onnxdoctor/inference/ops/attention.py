"""The standard's attention operators."""

from __future__ import annotations

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Shape, Tensor, shaped
from onnxdoctor.inference.ops.convolution import conv_macs
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.shapes.attention import ATTENTION
from onnxdoctor.inference.rules.shapes.conv import CONV
from onnxdoctor.inference.sized import Sized
from onnxdoctor.symbolic import Dim, at_least, equal


def head_size(node: Call, tensor: Tensor, hidden: Dim, heads: Dim) -> Dim:
    size = node.divide(hidden, heads)
    if size is None:
        raise node.fault(
            ATTENTION,
            f"the {show(hidden)} features of {node.name(tensor)} do not split into {show(heads)} "
            "heads",
            "make the number of heads a divisor of the features",
            (tensor, [-1]),
        )
    return size


def check_head_groups(node: Call, heads: Dim, kv_heads: Dim) -> None:
    if node.divide(heads, kv_heads) is None:
        raise node.fault(
            ATTENTION,
            f"{show(heads)} query heads cannot share {show(kv_heads)} key heads",
            "the query heads must be a multiple of the key and value heads",
        )


def check_paired(node: Call, a: Tensor | None, b: Tensor | None, names: str) -> None:
    if (a is None) != (b is None):
        raise node.fault(ATTENTION, f"only one of {names} is given", "give both, or neither")


def _heads(node: Call, tensor: Tensor, rank: int, attribute: str) -> Shape:
    """[batch, heads, sequence, head size], whichever layout it comes in."""
    dims, heads = node.unpack(tensor, rank), node.attributes.get(attribute)
    if rank == 4:
        return dims
    if not heads or heads < 0:
        raise node.fault(
            ATTENTION, f"inputs of rank 3 need `{attribute}`", "set the number of heads"
        )
    return (dims[0], heads, dims[1], head_size(node, tensor, dims[2], heads))


def _attention_macs(node: Sized) -> Dim:
    """Every query with every key, masked or not, and every score with its value."""
    keys = node.operand(1).dims[-2] + (node.operand(4).dims[2] if node.has(4) else 0)
    return (node.operand(0).size + node.result.size) * keys


@op("Attention", since=23, macs=_attention_macs)
def attention(
    node: Call,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    past_key: Tensor | None,
    past_value: Tensor | None,
    lengths: Tensor | None,
) -> list[Tensor]:
    check_paired(node, past_key, past_value, "`past_key` and `past_value`")
    if lengths and past_key:
        raise node.fault(
            ATTENTION,
            f"{node.name(lengths)} is given together with `past_key`",
            "it is for a cache that is kept outside the node and passed as `K` and `V`: keep one",
        )
    node.rank(q, 3, 4)
    batch, heads, queries, size = _heads(node, q, q.rank, "q_num_heads")
    _, kv_heads, keys, _ = _heads(node, k, q.rank, "kv_num_heads")
    v_size = _heads(node, v, q.rank, "kv_num_heads")[3]
    for tensor, last, why in (
        (k, size, "the batch and head size of `Q`"),
        (v, v_size, "one value per key"),
    ):
        layout = (batch, kv_heads, keys, last) if q.rank == 4 else (batch, keys, kv_heads * last)
        node.expect(ATTENTION, tensor, why, *layout)
    for name, tensor, count in (("q_num_heads", q, heads), ("kv_num_heads", k, kv_heads)):
        if (stated := node.attributes.get(name)) and node.same(count, stated) is None:
            raise node.fault(
                ATTENTION,
                f"`{name}` is {stated}, but {node.name(tensor)} has {show(count)} heads",
                f"remove `{name}`, which is for inputs of rank 3",
                (tensor, [1]),
            )
    check_head_groups(node, heads, kv_heads)
    node.expect(ATTENTION, lengths, "one length per batch entry", batch)
    total = keys
    if past_key:
        past = node.expect(
            ATTENTION, past_key, "a cache laid out like `K`", batch, kv_heads, None, size
        )[2]
        node.expect(
            ATTENTION, past_value, "one cached value per cached key", batch, kv_heads, past, v_size
        )
        total = past + keys
    if mask and mask.shape:
        width = mask.shape[-1]  # a shorter mask is padded
        fits = node.require(at_least(total, width), equal(width, 1))
        node.broadcast_onto(
            mask, (batch, heads, queries, width if fits else total), "the scores", ATTENTION
        )
    return [
        shaped(batch, heads, queries, v_size)
        if q.rank == 4
        else shaped(batch, queries, heads * v_size),
        shaped(batch, kv_heads, total, size),
        shaped(batch, kv_heads, total, v_size),
        shaped(batch, heads, queries, total),
    ]


@op("RotaryEmbedding", since=23)
def rotary_embedding(
    node: Call,
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None,
    *,
    rotary_embedding_dim: int,
) -> Tensor:
    node.rank(x, 3, 4)
    batch, _, steps, size = _heads(node, x, x.rank, "num_heads")
    rotated = rotary_embedding_dim or size
    half = node.divide(rotated, 2)
    if half is None or not node.require(at_least(size, rotated)):
        raise node.fault(
            ATTENTION,
            f"cannot rotate {show(rotated)} of a head's {show(size)} features",
            "the rotated part must be even, and fit in the head",
            (x, [-1]),
        )
    why = "one angle per pair of rotated features"
    table = node.expect(ATTENTION, cos, why, *((None, half) if positions else (None, steps, half)))
    node.expect(ATTENTION, sin, "tables of one shape", *table)
    if positions:
        node.rank(positions, 2)
        node.broadcast_onto(positions, (batch, steps), "the batch and sequence", ATTENTION)
        node.within(positions, 0, table[0] - 1, "position")
    return shaped(*x.dims)


@op("FlexAttention", domain="ai.onnx.preview", macs=_attention_macs)
def flex_attention(node: Call, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    batch, heads, queries, size = node.unpack(q, 4)
    _, kv_heads, keys, _ = node.expect(
        ATTENTION, k, "the batch and head size of `Q`", batch, None, None, size
    )
    v_size = node.expect(ATTENTION, v, "one value per key", batch, kv_heads, keys, None)[3]
    check_head_groups(node, heads, kv_heads)
    return shaped(batch, heads, queries, v_size)


@op("CausalConvWithState", macs=conv_macs)
def causal_conv(
    node: Call,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    past: Tensor | None,
    *,
    dilation: int = 1,
) -> list[Tensor]:
    node.positive(dilation=dilation)
    batch, channels, steps = node.unpack(x, 3)
    kernel = node.expect(CONV, weight, "one kernel per channel", channels, 1, None)[2]
    node.expect(CONV, bias, "one bias per channel", channels)
    state = (batch, channels, (kernel - 1) * dilation)
    node.expect(CONV, past, "the history that the kernel reaches", *state)
    return [shaped(batch, channels, steps), shaped(*state)]
