"""String operators."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.facts import Tensor, shaped
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.operators.ml_attribute import ML_ATTRIBUTE
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.traits import MOVES
from onnxdoctor.model.schemas import MICROSOFT


@op("StringNormalizer", thorough=True, traits=MOVES)
def string_normalizer(node: Call, x: Tensor, *, stopwords: Sequence[str] = ()) -> Tensor:
    node.rank(x, 1, 2)
    if x.rank == 2:
        node.expect(OPERAND_SHAPE, x, "one row of strings", 1, None)
    if not stopwords:
        return shaped(*x.dims)
    return shaped(*x.dims[:-1], node.data_size("it counts the words that are kept"))


@op("StringSplit", thorough=True)
def string_split(node: Call, x: Tensor, *, maxsplit: int | None = None) -> list[Tensor]:
    most = None if maxsplit is None or maxsplit < 0 else maxsplit + 1
    return [
        shaped(*x.dims, node.data_size("it is the most pieces in a string", high=most)),
        shaped(*x.dims),
    ]


@op("Tokenizer", domain=MICROSOFT, traits=MOVES)
def tokenizer(node: Call, x: Tensor, *, mincharnum: int) -> Tensor:
    node.positive(mincharnum=mincharnum)
    node.rank(x, 1, 2)
    if 0 in x.dims:  # with no strings, there is no axis of tokens
        return shaped(*x.dims[:-1], 0)
    return shaped(*x.dims, node.data_size("it is the most tokens in a string"))


@op("TfIdfVectorizer")
def tf_idf_vectorizer(
    node: Call,
    x: Tensor,
    *,
    ngram_counts: Sequence[int],
    ngram_indexes: Sequence[int],
    min_gram_length: int,
    max_gram_length: int,
    weights: Sequence[float] = (),
) -> Tensor:
    node.positive(min_gram_length=min_gram_length)
    if max_gram_length < min_gram_length or min(ngram_indexes, default=-1) < 0:
        raise node.fault(
            ATTRIBUTE_VALUE,
            "the n-gram lengths are out of order"
            if max_gram_length < min_gram_length
            else "`ngram_indexes` is empty or negative",
            "`min_gram_length` is at most `max_gram_length`, and each n-gram has an output index",
        )
    pool = len(node.attributes.get("pool_strings") or node.attributes.get("pool_int64s", ()))
    starts = [0, *ngram_counts, pool]
    if starts != sorted(starts):
        raise node.fault(
            ML_ATTRIBUTE,
            f"`ngram_counts` {list(ngram_counts)} does not fit a pool of {pool}",
            "each entry is where the n-grams of one length start in the pool",
        )
    if weights:
        node.length(ML_ATTRIBUTE, "`weights`", len(weights), len(ngram_indexes), "one per n-gram")
    node.rank(x, 1, 2)
    return shaped(*x.dims[:-1], max(ngram_indexes) + 1)
