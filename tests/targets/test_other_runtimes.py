"""The browser, OpenVINO and TensorRT; how targets are named; and the tables themselves."""

import json

import onnx
import pytest

from onnxdoctor.model import schemas
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.targets.coverage import TABLES
from onnxdoctor.targets.features import Feature
from onnxdoctor.targets.names import parse_target
from onnxdoctor.targets.restrictions import RESTRICTIONS
from tests.support import check, parse, single

UNEVEN = """g (float[N,C] x, bool c) => (y) <int64[1] one = {1}> {
    [n] y = If (c) <then_branch = t () => (a) { a = Squeeze (x, one) },
                    else_branch = e () => (b) { b = Neg (x) }>
}"""
HALF = ("float16[1,2,2]", *["float16[2] = {0, 0}"] * 4)


def found(model, target):
    diagnostics = check(model, target=target, select="target").diagnostics
    return [d for d in diagnostics if d.severity != "info"]


@pytest.mark.parametrize(
    ("target", "model", "rule", "words"),
    [
        ("onnxruntime-web", single("SplitToSequence", "float[2]"), "kernel", "cannot return `o0`"),
        ("onnxruntime-web", single("Cast <to = 1>", "bfloat16[2]"), "kernel", "cannot be fed `i0`"),
        ("onnxruntime-web==1.18", single("SplitToSequence", "float[2]"), "doubt", "cannot return"),
        ("onnxruntime-web:webgl", single("Erf", "float[2]"), "doubt", "no kernel for Erf"),
        ("openvino", single("Det", "float[2,2]"), "kernel", "no conversion for Det"),
        ("openvino==2023.0", single("Det", "float[2,2]"), "doubt", "no conversion for Det"),
        ("openvino", single('Pad <mode = "wrap">', "float[2]", [1, 1]), "kernel", "`mode` = wrap"),
        (
            "openvino",
            single("Dropout", "float[2]", "float = {0.5}", "bool = {1}"),
            "kernel",
            "training",
        ),
        ("tensorrt", single("Det", "float[2,2]"), "doubt", "no kernel for Det"),
        ("tensorrt", single("Abs", "int16[2]"), "doubt", "int16"),
        ("tensorrt", single("Abs", "float[2]", opset=8), "doubt", "opsets 9 to 24"),
        ("tensorrt", single("Squeeze", "float[N,1]"), "doubt", "without `axes`"),
        ("tensorrt", single("NonZero", "float[2]"), "doubt", "depends on data"),
        ("tensorrt", single("com.microsoft.Gelu", "float[2]"), "doubt", "plugin"),
        ("tensorrt", parse(UNEVEN), "doubt", "different ranks"),
        (
            "tensorrt",
            single("QuantizeLinear", "float[2]", "float = {1}", "int8 = {3}"),
            "doubt",
            "zero point",
        ),
    ],
)
def test_what_is_refused(target, model, rule, words):
    (only,) = found(model, target)
    assert (only.rule, words in only.message, bool(only.help)) == (f"target-{rule}", True, True)
    assert bool(only.related) == (rule == "doubt")  # a warning says what it rests on


@pytest.mark.parametrize(
    ("target", "model"),
    [
        ("onnxruntime-web", single("Erf", "float16[2]")),
        ("onnxruntime-web:webgl", single("Tanh", "float[2]")),
        ("openvino", single("BatchNormalization", *HALF)),
        ("openvino", parse("g (float[2,2] x) => (y) { unused = Det (x) y = Neg (x) }")),
        ("tensorrt", single("Squeeze", "float[2,1]")),
        ("tensorrt", single("QuantizeLinear", "float[2]", "float = {1}", "int8 = {0}")),
    ],
)
def test_what_is_taken(target, model):
    assert found(model, target) == []


def test_weights_beyond_the_memory_of_webassembly(save):
    model = single("Neg", "float[1] = {0}")
    (weight,) = model.graph.initializer
    weight.ClearField("float_data")
    weight.dims[0], weight.data_location = 2**30 + 1, onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="weights")
    path = save(model)
    assert ["4.0 GiB" in d.message for d in found(path, "onnxruntime-web")] == [True, False]
    assert ["externalData" in d.help for d in found(path, "onnxruntime-web:webgpu")] == [True]


@pytest.mark.parametrize("target", ["tensorrt", "onnxruntime:CoreML", "onnxruntime-web:webgl"])
def test_a_target_that_was_never_run_is_never_passed(target):
    result = check(single("Relu", "float[2]"), target=target)
    assert result.verdict(*result.targets) == "not fully checked"


def test_an_operator_that_was_never_tried_on_openvino_is_not_passed():
    result = check(single("acme.Sharpen", "float[2]"), target="openvino")
    assert result.verdict(*result.targets) == "not fully checked"


@pytest.mark.parametrize(
    "text", ["openvino:GPU", "onnxruntime-web:cuda", "onnxruntime:webgl", "tflite"]
)
def test_a_wrong_name(text):
    with pytest.raises(DoctorError):
        parse_target(text)


@pytest.mark.parametrize("path", sorted(TABLES.iterdir()), ids=lambda path: path.stem)
def test_a_table_names_only_what_exists(path):
    table = json.loads(path.read_bytes())
    assert table["source"] and table["releases"]
    for rows in table.get("restrictions", {}).values():
        assert {fact["name"] for *_, fact in rows} <= RESTRICTIONS.keys()
    for operator, rows in table.get("forms", {}).items():
        versions = schemas.history("", operator)
        names = {p.name for s in versions for p in (*s.inputs, *s.outputs)}
        names |= {"", *(name for schema in versions for name in schema.attributes)}
        for feature in (Feature.parse(text) for *_, fact in rows for text in fact["features"]):
            assert feature.remedy(())
            assert feature.name in names or not versions or onnx.defs.onnx_opset_version() < 29
