"""ai.onnx.ml: tree ensembles, whose nodes are spread over parallel lists."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import compress, groupby
from typing import Any

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Tensor, shaped
from onnxdoctor.inference.ops.ml import count, one_of, parallel, table
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.operators.ml_attribute import ML_ATTRIBUTE
from onnxdoctor.inference.sized import no_products
from onnxdoctor.model.schemas import ML
from onnxdoctor.support.wording import quoted
from onnxdoctor.symbolic import Dim, at_least

_OPTIONAL = ("nodes_hitrates", "nodes_missing_value_tracks_true")
_MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "LEAF")
_COLUMNS = ("nodeids", "modes", "featureids", "truenodeids", "falsenodeids")


def _check_lists(node: Call, prefix: str) -> None:
    """Measure them against the most common length, so that the odd one out is blamed."""
    names = {
        name.removesuffix("_as_tensor")
        for name in node.schema.attributes
        if name.startswith(prefix)
    }
    lengths = {
        name: count(node, name)
        for name in sorted(names)
        if name not in _OPTIONAL or count(node, name)
    }
    usual = max(lengths, key=lambda name: list(lengths.values()).count(lengths[name]))
    parallel(node, usual, *lengths)


def _check_ids(node: Call, name: str, limit: int | None, noun: str) -> None:
    ids: Sequence[int] = node.attributes.get(name, ())
    if limit is not None and (stray := [i for i in dict.fromkeys(ids[:]) if not 0 <= i < limit]):
        raise node.fault(
            ML_ATTRIBUTE,
            f"`{name}` has {stray[0]}, but the {noun} are 0 to {limit - 1}",
            "correct the id",
        )


def _rows(node: Call, x: Tensor, used: Collection[int]) -> Dim:
    rows, features = table(node, x)
    if used and not node.require(at_least(features, max(used) + 1)):
        raise node.fault(
            ML_ATTRIBUTE,
            f"the trees read feature {max(used)}, but the input has {show(features)}",
            "feed the features that the trees were trained on",
            (x, [-1]),
        )
    return rows


def _trees(node: Call) -> Iterator[tuple[int, list[list[Any]]]]:
    """Each with its part of the columns. A whole forest would take far more room than its file."""
    stretches: dict[int, list[slice]] = {}
    start = 0
    for tree, alike in groupby(node.attributes.get("nodes_treeids", ())[:]):
        stretches.setdefault(tree, []).append(slice(start, start := start + len([*alike])))
    for tree, (first, *others) in stretches.items():
        columns = [node.attributes[f"nodes_{name}"] for name in _COLUMNS]
        parts = [column[first] for column in columns]
        for part, column in zip(parts, columns, strict=True) if others else ():
            part.extend(entry for stretch in others for entry in column[stretch])
        yield tree, parts


def _check_nodes(node: Call, x: Tensor, leaves: str) -> Dim:
    _check_lists(node, "nodes_")
    _check_lists(node, leaves)
    used: set[int] = set()
    for tree, (ids, modes, features, *children) in _trees(node):
        if stray := [mode for mode in set(modes) if mode not in (*_MODES, "BRANCH_MEMBER")]:
            raise node.fault(
                ATTRIBUTE_VALUE,
                f"`{min(stray, key=modes.index)}` is not a node mode",
                f"use {quoted(_MODES, 'or')}",
            )
        known, branches = set(ids), [mode != "LEAF" for mode in modes]
        if not all(known.issuperset(compress(side, branches)) for side in children):
            pairs = compress(zip(*children, strict=True), branches)
            missing = next(child for pair in pairs for child in pair if child not in known)
            raise node.fault(
                ML_ATTRIBUTE,
                f"tree {tree} branches to node {missing}, which it does not have",
                "correct the id",
            )
        used.update(compress(features, branches))
    return _rows(node, x, used)


@op("TreeEnsembleClassifier", domain=ML, thorough=True, macs=no_products)
def classifier(node: Call, x: Tensor) -> list[Tensor]:
    labels, dtype = one_of(node, "classlabels_")
    rows = _check_nodes(node, x, "class_")
    _check_ids(node, "class_ids", count(node, labels), "classes")
    return [Tensor(dtype, (rows,)), shaped(rows, count(node, labels))]


@op("TreeEnsembleRegressor", domain=ML, thorough=True, macs=no_products)
def regressor(node: Call, x: Tensor, *, n_targets: int | None = None) -> Tensor:
    node.positive(n_targets=n_targets)
    rows = _check_nodes(node, x, "target_")
    _check_ids(node, "target_ids", n_targets, "targets")
    return shaped(rows, n_targets or node.lost("`n_targets` is not set"))


@op("TreeEnsemble", domain=ML, macs=no_products)
def ensemble(
    node: Call, x: Tensor, *, nodes_featureids: Sequence[int], n_targets: int | None = None
) -> Tensor:
    node.positive(n_targets=n_targets)
    _check_lists(node, "nodes_")
    _check_lists(node, "leaf_")
    _check_ids(node, "leaf_targetids", n_targets, "targets")
    return shaped(
        _rows(node, x, nodes_featureids), n_targets or node.lost("`n_targets` is not set")
    )
