"""ai.onnx.ml: preprocessing, and the linear and kernel models."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Fact, Map, Seq, Tensor, shaped
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.ml_attribute import ML_ATTRIBUTE
from onnxdoctor.inference.rules.types.type_constraint import TYPE_CONSTRAINT
from onnxdoctor.inference.sized import Sized
from onnxdoctor.inference.traits import MOVES
from onnxdoctor.model import dtypes
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import ML
from onnxdoctor.support.wording import quoted
from onnxdoctor.symbolic import Dim, equal

_DTYPES = {str: "string", int: "int64", float: "float32"}


def count(node: Call, name: str) -> int:
    """The length of a list attribute, which may be stored as a tensor."""
    value = node.attributes.get(name, node.attributes.get(f"{name}_as_tensor", ()))
    return prod(value.dims) if isinstance(value, pb.TensorProto) else len(value)


def one_of(node: Call, prefix: str) -> tuple[str, str | None]:
    """Of the attributes that start with `prefix`, the one that is set, and its element type."""
    options = [name for name in node.schema.attributes if name.startswith(prefix)]
    given = [name for name in options if count(node, name)]
    if len(given) != 1:
        raise node.fault(
            ML_ATTRIBUTE,
            f"{node.op_type} has "
            f"{quoted(given) + ' together' if given else 'no `' + prefix + '*` attribute'}",
            f"set exactly one of {quoted(options, 'or')}",
        )
    value = node.attributes[given[0]]
    is_tensor = isinstance(value, pb.TensorProto)
    return given[0], dtypes.name_of(value.data_type) if is_tensor else _DTYPES[type(value[0])]


def parallel(node: Call, first: str, *others: str) -> None:
    for name in others:
        node.length(
            ML_ATTRIBUTE,
            f"`{name}`",
            count(node, name),
            count(node, first),
            f"one for each of `{first}`",
        )


def table(node: Call, x: Tensor) -> tuple[Dim, Dim]:
    """Rows and features. A vector is one row."""
    node.rank(x, 1, 2)
    if x.shape is None:
        return node.lost(), node.lost()
    return (1, x.shape[0]) if x.rank == 1 else (x.shape[0], x.shape[1])


def _per_feature(node: Call, x: Tensor, name: str) -> None:
    given = count(node, name)
    if given > 1 and x.shape and x.rank <= 2 and not node.require(equal(x.shape[-1], given)):
        raise node.fault(
            ML_ATTRIBUTE,
            f"`{name}` has {given} values for {show(x.shape[-1])} features",
            "give one value, or one per feature",
            (x, [-1]),
        )


@op("Binarizer", "Normalizer", domain=ML)
def same_shape(node: Call, x: Tensor) -> Tensor:
    if node.op_type == "Normalizer":
        node.rank(x, 1, 2)
    return Tensor(None, x.shape)


@op("Scaler", domain=ML)
def scaler(node: Call, x: Tensor) -> Tensor:
    if count(node, "offset") and count(node, "scale"):
        parallel(node, "offset", "scale")
    _per_feature(node, x, "offset")
    _per_feature(node, x, "scale")
    return Tensor(None, x.shape)


@op("Imputer", domain=ML)
def imputer(node: Call, x: Tensor) -> Tensor:
    _per_feature(node, x, one_of(node, "imputed_value_")[0])
    return Tensor(None, x.shape)


@op("LabelEncoder", domain=ML, since=2)
def label_encoder(node: Call, x: Tensor) -> Tensor:
    (keys, key_type), (values, value_type) = one_of(node, "keys_"), one_of(node, "values_")
    parallel(node, keys, values)
    if x.dtype not in (None, key_type):
        raise node.fault(
            TYPE_CONSTRAINT,
            f"the input is {x.dtype}, but the keys are {key_type}",
            "Cast the input",
            (x, ()),
        )
    return Tensor(value_type, x.shape)


@op("LabelEncoder", "CategoryMapper", domain=ML)
def category_mapper(node: Call, x: Tensor) -> Tensor:
    if node.op_type == "CategoryMapper":
        parallel(node, "cats_strings", "cats_int64s")
    node.settled = True
    return Tensor({"string": "int64", "int64": "string"}.get(x.dtype or ""), x.shape)


@op("OneHotEncoder", domain=ML)
def one_hot_encoder(node: Call, x: Tensor) -> Tensor:
    categories = count(node, one_of(node, "cats_")[0])
    return shaped(*x.dims, categories)


@op("ArrayFeatureExtractor", domain=ML, thorough=True, traits=MOVES)
def array_feature_extractor(node: Call, x: Tensor, picks: Tensor) -> Tensor:
    node.rank(x, least=1)
    node.within(picks, 0, x.dims[-1] - 1)
    rows = x.dims[:-1] or (1,)  # a vector is one row
    return shaped(*rows, node.lost() if picks.shape is None else picks.size)


@op("FeatureVectorizer", domain=ML)
def feature_vectorizer(node: Call, *inputs: Tensor, inputdimensions: Sequence[int] = ()) -> Tensor:
    node.length(
        ML_ATTRIBUTE, "`inputdimensions`", len(inputdimensions), len(inputs), "one per input"
    )
    return shaped(inputs[0].dims[0] if inputs[0].rank > 1 else 1, sum(inputdimensions))


@op("DictVectorizer", domain=ML)
def dict_vectorizer(node: Call, x: Fact) -> Tensor:
    words = count(node, "string_vocabulary") or count(node, "int64_vocabulary")
    dtype = x.value.dtype if isinstance(x, Map) and isinstance(x.value, Tensor) else None
    return Tensor(dtype, (1, words))


@op("CastMap", domain=ML)
def cast_map(node: Call, _x: Fact, *, cast_to: str, map_form: str, max_map: int) -> Tensor:
    dtype = {"TO_FLOAT": "float32", "TO_STRING": "string", "TO_INT64": "int64"}[cast_to]
    return Tensor(
        dtype, (1, max_map if map_form == "SPARSE" else node.data_size("it counts the map's keys"))
    )


@op("ZipMap", domain=ML, thorough=True)
def zip_map(node: Call, x: Tensor) -> Seq:
    labels, key = one_of(node, "classlabels_")
    rows, columns = table(node, x)
    if node.same(columns, count(node, labels)) is None:
        raise node.fault(
            ML_ATTRIBUTE,
            f"there are {count(node, labels)} labels for {show(columns)} columns",
            "give one label per column",
            (x, [-1]),
        )
    return Seq(Map(key, Tensor("float32", ())), rows)


def _check_coefficients(
    node: Call, x: Tensor, features: Dim, rows: int, name: str = "coefficients"
) -> None:
    if node.same(features * rows, count(node, name)) is None:
        raise node.fault(
            ML_ATTRIBUTE,
            f"`{name}` has {count(node, name)} values, but needs {show(features * rows)}",
            f"give {rows} for each of the {show(features)} features",
            (x, [-1]),
        )


def _coefficient_macs(node: Sized) -> Dim:
    """Each row meets every coefficient and every support vector."""
    weights = (node.attributes.get(name, ()) for name in ("coefficients", "support_vectors"))
    return node.result.dims[0] * sum(map(len, weights))


@op("LinearClassifier", domain=ML, thorough=True, macs=_coefficient_macs)
def linear_classifier(node: Call, x: Tensor) -> list[Tensor]:
    labels, dtype = one_of(node, "classlabels_")
    rows, features = table(node, x)
    classes, scored = count(node, labels), count(node, "intercepts")
    if scored:
        _check_coefficients(node, x, features, scored)
    return [
        Tensor(dtype, (rows,)),
        shaped(rows, 2 if (scored, classes) == (1, 2) else scored or classes),
    ]


@op("LinearRegressor", domain=ML, macs=_coefficient_macs)
def linear_regressor(node: Call, x: Tensor, *, targets: int) -> Tensor:
    node.positive(targets=targets)
    rows, features = table(node, x)
    _check_coefficients(node, x, features, targets)
    if given := count(node, "intercepts"):
        node.length(ML_ATTRIBUTE, "`intercepts`", given, targets, "one per target")
    return shaped(rows, targets)


@op("SVMRegressor", domain=ML, macs=_coefficient_macs)
def svm_regressor(node: Call, x: Tensor, *, n_supports: int) -> Tensor:
    rows, features = table(node, x)
    _check_coefficients(
        node, x, features, n_supports or 1, "support_vectors" if n_supports else "coefficients"
    )
    return shaped(rows, 1)


@op("SVMClassifier", domain=ML, macs=_coefficient_macs)
def svm_classifier(node: Call, x: Tensor, *, vectors_per_class: Sequence[int] = ()) -> list[Tensor]:
    labels, dtype = one_of(node, "classlabels_")
    rows, features = table(node, x)
    parallel(node, "prob_a", "prob_b")
    classes = scores = count(node, labels)
    if vectors := sum(vectors_per_class):
        _check_coefficients(node, x, features, vectors, "support_vectors")
        if not count(node, "prob_a") and classes > 2:
            scores = classes * (classes - 1) // 2  # one per pair of classes
    return [Tensor(dtype, (rows,)), shaped(rows, scores)]
