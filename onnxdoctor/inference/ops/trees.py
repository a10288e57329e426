"""ai.onnx.ml: tree ensembles, whose nodes are spread over parallel lists."""

from __future__ import annotations

from collections.abc import Sequence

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
    if limit is not None and (stray := [i for i in ids if not 0 <= i < limit]):
        raise node.fault(
            ML_ATTRIBUTE,
            f"`{name}` has {stray[0]}, but the {noun} are 0 to {limit - 1}",
            "correct the id",
        )


def _rows(node: Call, x: Tensor, used: Sequence[int]) -> Dim:
    rows, features = table(node, x)
    if used and not node.require(at_least(features, max(used) + 1)):
        raise node.fault(
            ML_ATTRIBUTE,
            f"the trees read feature {max(used)}, but the input has {show(features)}",
            "feed the features that the trees were trained on",
            (x, [-1]),
        )
    return rows


def _check_nodes(node: Call, x: Tensor, leaves: str) -> Dim:
    _check_lists(node, "nodes_")
    _check_lists(node, leaves)
    columns = ("treeids", "nodeids", "modes", "featureids", "truenodeids", "falsenodeids")
    nodes = list(zip(*(node.attributes.get(f"nodes_{name}", ()) for name in columns), strict=True))
    known = {entry[:2] for entry in nodes}
    branches = [entry for entry in nodes if entry[2] != "LEAF"]
    for tree, _, mode, _, *children in branches:
        if mode not in (*_MODES, "BRANCH_MEMBER"):
            raise node.fault(
                ATTRIBUTE_VALUE, f"`{mode}` is not a node mode", f"use {quoted(_MODES, 'or')}"
            )
        if missing := [child for child in children if (tree, child) not in known]:
            raise node.fault(
                ML_ATTRIBUTE,
                f"tree {tree} branches to node {missing[0]}, which it does not have",
                "correct the id",
            )
    return _rows(node, x, [entry[3] for entry in branches])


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
