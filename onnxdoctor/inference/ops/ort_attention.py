"""onnxruntime's attention family."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.facts import Tensor, shaped
from onnxdoctor.inference.ops.alternatives import Layout, expect_any
from onnxdoctor.inference.ops.attention import check_head_groups, check_paired, head_size
from onnxdoctor.inference.ops.ort_embedding import check_rotation
from onnxdoctor.inference.ops.quantization import check_per_lane
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.shapes.attention import ATTENTION
from onnxdoctor.inference.sized import Sized
from onnxdoctor.inference.symbols import is_raw
from onnxdoctor.model.schemas import MICROSOFT
from onnxdoctor.symbolic import Dim, at_least, maximum

_MASK = "a mask over all keys, cached ones included, or a length per batch entry"


def _check_score_bias(
    node: Call, bias: Tensor | None, batch: Dim, heads: int, steps: Dim, keys: Dim | None
) -> None:
    layouts = [(rows, groups, steps, keys) for rows in (batch, 1) for groups in (heads, 1)]
    expect_any(node, ATTENTION, bias, "[batch or 1, heads or 1, queries, keys]", *layouts)


def _masks(batch: Dim, steps: Dim, keys: Dim | None) -> list[Layout]:
    """Lengths, lengths with offsets, a flag per key, or a flag per query and key."""
    return [(batch,), (3 * batch + 2,), (batch, keys), (batch, steps, keys)]


def _projected_macs(node: Sized, past: int) -> Dim:
    """The projection to Q, K and V, and then the attention."""
    batch, steps, hidden = node.result.dims
    keys = steps
    if node.has(past):
        is_buffer = node.attributes.get("past_present_share_buffer")
        keys += node.number(past + 2) if is_buffer else node.operand(past).dims[3]
    queries: Dim = (node.attributes.get("qkv_hidden_sizes") or (hidden,))[0]
    return batch * steps * (node.operand(1).size + (hidden + queries) * keys)


@op("Attention", domain=MICROSOFT, macs=partial(_projected_macs, past=4))
def attention(
    node: Call,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    mask: Tensor | None,
    past: Tensor | None,
    score_bias: Tensor | None,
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
        if qkv_hidden_sizes[0] != qkv_hidden_sizes[1]:
            message = f"`qkv_hidden_sizes` {list(qkv_hidden_sizes)} gives Q and K different sizes"
            raise node.fault(ATTENTION, message, "only V may have a size of its own")
        head_size(node, weights, qkv_hidden_sizes[0], num_heads)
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
    keys = None if past and past_present_share_buffer else total
    others = [(2 * batch,), (batch, 1), (1, 1), (batch, 1, None, None)]
    expect_any(node, ATTENTION, mask, _MASK, *_masks(batch, steps, keys), *others)
    _check_score_bias(node, score_bias, batch, num_heads, steps, keys)
    return [shaped(batch, steps, hidden), shaped(2, batch, num_heads, total, size)]


@op("QAttention", domain=MICROSOFT, macs=partial(_projected_macs, past=8))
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
    node.single(given[0], given.get(3))
    if weights.shape:
        check_per_lane(node, weights.shape[-1], "column", given[1], given.get(4))
    return attention(
        node,
        x,
        weights,
        bias,
        mask,
        past,
        None,
        num_heads=num_heads,
        past_present_share_buffer=past_present_share_buffer,
    )


def _multi_head_macs(node: Sized) -> Dim:
    query, key = node.operand(0), node.operand(1 if node.has(1) else 0)
    keys = key.dims[2 if key.rank == 4 else 1]
    if node.has(6):
        keys += node.number(8) if node.has(8) else node.operand(6).dims[2]
    return ((node.result if query.rank == 5 else query).size + node.result.size) * keys


@op("MultiHeadAttention", domain=MICROSOFT, macs=_multi_head_macs)
def multi_head_attention(
    node: Call,
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    bias: Tensor | None,
    mask: Tensor | None,
    score_bias: Tensor | None,
    past_key: Tensor | None,
    past_value: Tensor | None,
    past_length: Tensor | None,
    *,
    num_heads: int,
) -> list[Tensor]:
    node.positive(num_heads=num_heads)
    check_paired(node, past_key, past_value, "`past_key` and `past_value`")
    node.rank(query, 3, 5)
    batch, steps = query.dims[:2]
    if query.rank == 5:
        why = "Q, K and V packed head by head"
        size = node.expect(ATTENTION, query, why, batch, steps, num_heads, 3, None)[4]
    else:
        size = head_size(node, query, query.dims[2], num_heads)
    fresh, v_size = _keys(node, key, value, batch, num_heads, size) if key else (steps, size)
    why = "one bias per feature of Q, K and V"
    node.expect(ATTENTION, bias, why, num_heads * (2 * size + v_size))
    keys = fresh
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
    total = None if past_length else keys
    expect_any(node, ATTENTION, mask, _MASK, *_masks(batch, steps, total), (batch, fresh))
    _check_score_bias(node, score_bias, batch, num_heads, steps, total)
    return [
        shaped(batch, steps, num_heads * v_size),
        shaped(batch, num_heads, keys, size),
        shaped(batch, num_heads, keys, v_size),
        shaped(batch, num_heads, steps, node.size_from(past_length) if past_length else keys),
    ]


def _keys(
    node: Call, key: Tensor, value: Tensor | None, batch: Dim, heads: int, size: Dim
) -> tuple[Dim, Dim]:
    """How many keys there are, and the size of a head of the values."""
    node.rank(key, 3, 4, 5)
    why = "the batch and the heads of `query`"
    if key.rank == 5:  # packed with the values
        return node.expect(ATTENTION, key, why, batch, None, heads, 2, size)[1], size
    check_paired(node, key, value, "`key` and `value`")
    assert value is not None
    if key.rank == 4:  # split into heads already
        dims = node.expect(ATTENTION, key, why, batch, heads, None, size)
        return node.expect(ATTENTION, value, "one value per key", *dims)[2], size
    keys = node.expect(ATTENTION, key, why, batch, None, heads * size)[1]
    features = node.expect(ATTENTION, value, "one value per key", batch, keys, None)[2]
    return keys, head_size(node, value, features, heads)


def _grouped_macs(node: Sized) -> Dim:
    return 2 * node.result.size * node.number(6)


@op("GroupQueryAttention", domain=MICROSOFT, macs=_grouped_macs)
def group_query_attention(
    node: Call,
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    past_key: Tensor | None,
    past_value: Tensor | None,
    lengths: Tensor,
    total: Tensor,
    cos: Tensor | None,
    sin: Tensor | None,
    _positions: Tensor | None,
    score_bias: Tensor | None,
    sink: Tensor | None,
    *,
    num_heads: int,
    kv_num_heads: int,
    kv_cache_bit_width: int = 0,
    sliding_window_cache: int = 0,
    local_window_size: int = -1,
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
    why = "`kv_num_heads` heads of the query's size"
    keys = node.expect(ATTENTION, key, why, batch, None, kv_num_heads * size)
    node.expect(ATTENTION, value, "one value per key", *keys)
    check_paired(node, cos, sin, "`cos_cache` and `sin_cache`")
    if cos and cos.shape is not None:
        angles = node.unpack(cos, 2)[1]
        node.expect(ATTENTION, sin, "tables of one width", None, angles)
        check_rotation(node, 2 * angles, size)
    node.expect(ATTENTION, sink, "one value per head", num_heads)
    known = total.scalar is not None and not is_raw(total.scalar)
    keyed = total.scalar if known and not sliding_window_cache else None
    _check_score_bias(node, score_bias, batch, num_heads, steps, keyed)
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
        if sliding_window_cache and not node.require(at_least(cache[2], local_window_size)):
            message = f"the cache has less room than the window of {local_window_size}"
            raise node.fault(ATTENTION, message, "enlarge the cache", (past_key, [2]))
        room, stored = cache[2] if sliding_window_cache else maximum(cache[2], length), cache[3]
    present = Tensor((past_key or query).dtype, (batch, kv_num_heads, room, stored))
    return [
        shaped(batch, steps, num_heads * size),
        present,
        present,
        shaped(batch, num_heads, steps, length),
    ]
