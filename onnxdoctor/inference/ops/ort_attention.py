"""onnxruntime's attention family."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.facts import Tensor, shaped
from onnxdoctor.inference.ops.attention import check_head_groups, check_paired, head_size
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.shapes.attention import ATTENTION
from onnxdoctor.inference.rules.shapes.index_range import INDEX_RANGE
from onnxdoctor.inference.rules.shapes.norm_parameter import NORM_PARAMETER
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.symbols import is_raw
from onnxdoctor.model.schemas import MICROSOFT
from onnxdoctor.symbolic import Dim, at_least, maximum


@op("Attention", domain=MICROSOFT)
def attention(
    node: Call,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    mask: Tensor | None,
    past: Tensor | None,
    *,
    num_heads: int,
    qkv_hidden_sizes: Sequence[int] = (),
    past_present_share_buffer: int = 0,
) -> list[Tensor]:
    node.positive(num_heads=num_heads)
    batch, steps, features = node.unpack(x, 3)
    if qkv_hidden_sizes:
        node.length(
            ATTENTION, "`qkv_hidden_sizes`", len(qkv_hidden_sizes), 3, "one each for Q, K and V"
        )
    why = "one row per input feature, with Q, K and V side by side"
    _, packed = node.expect(ATTENTION, weights, why, features, sum(qkv_hidden_sizes) or None)
    node.expect(ATTENTION, bias, "one bias per column of the weights", packed)
    hidden = qkv_hidden_sizes[2] if qkv_hidden_sizes else head_size(node, weights, packed, 3)
    size = head_size(node, weights, hidden, num_heads)
    total = steps
    if past:
        cached = node.expect(
            ATTENTION, past, "keys and values, stacked", 2, batch, num_heads, None, size
        )[3]
        total = cached if past_present_share_buffer else cached + steps
    if mask and mask.shape and mask.rank == 2 and not past_present_share_buffer:
        node.broadcast_onto(mask, (batch, total), "the batch and keys", ATTENTION)
    return [shaped(batch, steps, hidden), shaped(2, batch, num_heads, total, size)]


@op("QAttention", domain=MICROSOFT)
def quantized_attention(
    node: Call,
    x: Tensor,
    weights: Tensor,
    bias: Tensor,
    *rest: Tensor | None,
    num_heads: int,
    past_present_share_buffer: int = 0,
) -> list[Tensor]:
    given = dict(enumerate(rest))
    mask, past = given.get(2), given.get(5)
    return attention(
        node,
        x,
        weights,
        bias,
        mask,
        past,
        num_heads=num_heads,
        past_present_share_buffer=past_present_share_buffer,
    )


@op("MultiHeadAttention", domain=MICROSOFT)
def multi_head_attention(
    node: Call,
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    _bias: Tensor | None,
    _mask: Tensor | None,
    _attention_bias: Tensor | None,
    past_key: Tensor | None,
    past_value: Tensor | None,
    past_length: Tensor | None,
    *,
    num_heads: int,
) -> list[Tensor]:
    node.positive(num_heads=num_heads)
    node.rank(query, 3, 5)
    batch, steps = query.dims[:2]
    size = query.dims[4] if query.rank == 5 else head_size(node, query, query.dims[2], num_heads)
    keys, v_size = steps, size
    if key and key.rank == 3:
        keys = node.expect(
            ATTENTION, key, "the batch and features of `query`", batch, None, query.dims[2]
        )[1]
        if value:
            v_size = head_size(
                node,
                value,
                node.expect(ATTENTION, value, "one value per key", batch, keys, None)[2],
                num_heads,
            )
    elif key:  # split into heads already, or packed with the values
        node.rank(key, 3, 4, 5)
        keys = key.dims[2 if key.rank == 4 else 1]
        v_size = node.unpack(value, 4)[3] if value else size
    if past_key:
        cached = node.expect(
            ATTENTION, past_key, "a cache split into heads", batch, num_heads, None, size
        )[2]
        node.expect(
            ATTENTION,
            past_value,
            "one cached value per cached key",
            batch,
            num_heads,
            cached,
            v_size,
        )
        keys = cached if past_length else cached + keys
    return [
        shaped(batch, steps, num_heads * v_size),
        shaped(batch, num_heads, keys, size),
        shaped(batch, num_heads, keys, v_size),
        shaped(batch, num_heads, steps, node.size_from(past_length) if past_length else keys),
    ]


@op("GroupQueryAttention", domain=MICROSOFT)
def group_query_attention(
    node: Call,
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    past_key: Tensor | None,
    past_value: Tensor | None,
    lengths: Tensor,
    total: Tensor,
    *,
    num_heads: int,
    kv_num_heads: int,
    kv_cache_bit_width: int = 0,
    sliding_window_cache: int = 0,
) -> list[Tensor]:
    node.positive(num_heads=num_heads, kv_num_heads=kv_num_heads)
    check_head_groups(node, num_heads, kv_num_heads)
    check_paired(node, key, value, "`key` and `value`")
    check_paired(node, past_key, past_value, "`past_key` and `past_value`")
    node.single(total)
    batch, steps, features = node.unpack(query, 3)
    if lengths.shape and lengths.rank == 1:
        node.expect(ATTENTION, lengths, "one length per batch entry", batch)
    size = head_size(node, query, features, num_heads if key else num_heads + 2 * kv_num_heads)
    for tensor in (key, value):
        node.expect(
            ATTENTION,
            tensor,
            "`kv_num_heads` heads of the query's size",
            batch,
            None,
            kv_num_heads * size,
        )
    known = total.scalar is not None and not is_raw(total.scalar)
    length: Dim = total.scalar if known and total.scalar is not None else node.size_from(total)
    room, stored = length, size
    if past_key:  # which may be a buffer with room to spare
        why = "a cache of `kv_num_heads` heads"
        cache = node.expect(
            ATTENTION,
            past_key,
            why,
            batch,
            kv_num_heads,
            None,
            None if kv_cache_bit_width else size,
        )
        node.expect(ATTENTION, past_value, "one cached value per cached key", *cache)
        room, stored = cache[2] if sliding_window_cache else maximum(cache[2], length), cache[3]
    present = Tensor((past_key or query).dtype, (batch, kv_num_heads, room, stored))
    return [
        shaped(batch, steps, num_heads * size),
        present,
        present,
        shaped(batch, num_heads, steps, length),
    ]


@op("RotaryEmbedding", domain=MICROSOFT)
def rotary_embedding(node: Call, x: Tensor, _positions: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    node.rank(x, 3, 4)
    node.expect(ATTENTION, sin, "tables of one shape", *node.unpack(cos, 2))
    return Tensor(None, x.shape)


@op("EmbedLayerNormalization", "QEmbedLayerNormalization", domain=MICROSOFT)
def embed_layer_normalization(
    node: Call,
    ids: Tensor,
    segments: Tensor | None,
    words: Tensor,
    places: Tensor,
    segment_table: Tensor | None,
    gamma: Tensor,
    beta: Tensor,
    mask: Tensor | None,
    positions: Tensor | None,
) -> list[Tensor]:
    batch, steps = node.unpack(ids, 2)
    hidden = node.unpack(words, 2)[1]
    for tensor in (segments, mask):
        node.expect(OPERAND_SHAPE, tensor, "one entry per token", batch, steps)
    limit, _ = node.expect(OPERAND_SHAPE, places, "embeddings of one size", None, hidden)
    node.expect(OPERAND_SHAPE, segment_table, "embeddings of one size", None, hidden)
    for tensor in (gamma, beta):
        node.expect(NORM_PARAMETER, tensor, "one value per feature", hidden)
    counted = positions is None or node.op_type.startswith("Q")
    if counted and not node.require(at_least(limit, steps)):
        raise node.fault(
            INDEX_RANGE,
            "the sequence is longer than the table of positions",
            "shorten the sequence",
            (ids, [1]),
            (places, [0]),
        )
    return [shaped(batch, steps, hidden), shaped(batch), shaped(batch, steps, hidden)]
