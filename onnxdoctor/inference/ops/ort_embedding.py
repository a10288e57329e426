"""onnxruntime's embeddings of tokens and of their positions."""

from __future__ import annotations

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Tensor, shaped
from onnxdoctor.inference.ops.alternatives import expect_any
from onnxdoctor.inference.ops.attention import head_size
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.shapes.attention import ATTENTION
from onnxdoctor.inference.rules.shapes.index_range import INDEX_RANGE
from onnxdoctor.inference.rules.shapes.norm_parameter import NORM_PARAMETER
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.model.schemas import MICROSOFT
from onnxdoctor.symbolic import Dim, at_least


def check_rotation(node: Call, rotated: Dim, size: Dim) -> None:
    if not node.require(at_least(size, rotated)):
        raise node.fault(
            ATTENTION,
            f"cannot rotate {show(rotated)} of a head's {show(size)} features",
            "the tables hold one angle per pair of rotated features, which must fit in the head",
        )


@op("RotaryEmbedding", "MRotaryEmbedding", domain=MICROSOFT)
def rotary_embedding(
    node: Call,
    x: Tensor,
    positions: Tensor,
    cos: Tensor,
    sin: Tensor,
    *,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    is_packed_batching: int = 0,
) -> Tensor:
    node.rank(x, 3, 4)
    _, angles = node.expect(ATTENTION, sin, "tables of one shape", *node.unpack(cos, 2))
    batch, steps, size = x.dims[0], x.dims[-2], x.dims[-1]
    if rotary_embedding_dim and x.rank == 3:
        node.positive(num_heads=num_heads)
        size = head_size(node, x, size, num_heads)
    check_rotation(node, rotary_embedding_dim or 2 * angles, size)
    tokens = (None, None) if is_packed_batching else (batch, steps)
    if node.op_type == "MRotaryEmbedding":
        node.expect(ATTENTION, positions, "three positions per token", 3, *tokens)
    else:
        why = "one position per token, or only the first"
        expect_any(node, ATTENTION, positions, why, tokens, (1,), ())
    return shaped(*x.dims)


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
    if node.op_type.startswith("Q"):  # whose ninth input is a scale
        positions = None
    if positions and positions.shape is not None:
        rest = positions.shape[2:]  # which the kernel does not look at
        layouts = [(rows, steps, *rest) for rows in (batch, 1)]
        expect_any(node, OPERAND_SHAPE, positions, "one position per token", *layouts)
    if positions is None and not node.require(at_least(limit, steps)):
        raise node.fault(
            INDEX_RANGE,
            "the sequence is longer than the table of positions",
            "shorten the sequence",
            (ids, [1]),
            (places, [0]),
        )
    return [shaped(batch, steps, hidden), shaped(batch), shaped(batch, steps, hidden)]
