import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from onnx import numpy_helper

from onnxdoctor.comparison.judge import are_equal
from onnxdoctor.core.valuetypes import SequenceType, TensorType
from onnxdoctor.runtime.storage.files import load, save
from onnxdoctor.runtime.values import MapValue, OptionalValue, SequenceValue, type_of

ADD = """g (float[n,2] x, float[n,2] other) => (float[n,2] y, float[n,2] z) {
  y = Neg (x)
  z = Add (x, other)
}"""
X = np.array([[1, 2], [3, 4], [5, 6]], np.float32)
EVERY_KIND = {
    "file": X,
    "odd/name:0": np.array([np.nan, np.inf, -np.inf, 0.1]),
    "scalar": np.array(2**63 - 1),
    "empty": np.zeros((0, 3), np.uint8),
    "flags": np.array([True, False]),
    "text": np.array(["é", "", "a\0"], object),
    "words": np.array([["a", "bc"]], object),
    "complex": np.array([1 + 2j], np.complex64),
    "bfloat16": np.array([1.5, np.nan], ml_dtypes.bfloat16),
    "float8": np.array(448, ml_dtypes.float8_e4m3fn),
    "int4": np.array([-8, 7, 1], ml_dtypes.int4),
    "sequence": SequenceValue(None, (X, X[:1])),
    "no items": SequenceValue(TensorType("float64")),
    "some": OptionalValue(None, X),
    "none": OptionalValue(SequenceType(TensorType("int8"))),
    "maps": SequenceValue(None, (MapValue(np.array(["a", "b"], object), X[0]),)),
    "map": MapValue(np.array([3, 1]), np.array(["c", "a"], object)),
}


@pytest.mark.parametrize("name", ["values.npz", "values.json", "test_data_set_0"])
def test_every_kind_of_value_survives_the_disk(tmp_path, name):
    save(tmp_path / name, EVERY_KIND, "output")
    kinds = {name: type_of(value) for name, value in EVERY_KIND.items()}
    kinds["no items"] = SequenceType(TensorType("int32"))  # the file must not take the model's word
    back = load(tmp_path / name, kinds, "output")
    assert back.keys() == EVERY_KIND.keys()
    for key, value in EVERY_KIND.items():
        assert are_equal(back[key], value), key


def test_a_folder_keeps_nothing_of_an_earlier_set(tmp_path):
    save(tmp_path, {"a": EVERY_KIND["no items"], "b": X}, "input")
    save(tmp_path, {"a": X}, "input")
    assert [path.name for path in tmp_path.iterdir()] == ["input_0.pb"]


@pytest.mark.parametrize(
    "options",
    [
        ("--input", "x=x.npy"),
        ("--input", "x=swapped.npy"),
        ("--input", "x=set/input_0.pb"),
        ("--input", "x=list.json"),
        ("--input", f"x={X.tolist()}"),
        ("--inputs", "all.npz"),
        ("--inputs", "all.json"),
        ("--inputs", "set"),
    ],
)
def test_each_form_is_fed_and_the_rest_is_generated_to_fit(run, folder, options):
    np.save("x.npy", X)
    np.save("swapped.npy", np.asfortranarray(X.astype(">f4")))
    np.savez("all.npz", x=X)
    Path("list.json").write_text(json.dumps(X.tolist()))
    Path("all.json").write_text(json.dumps({"x": X.tolist()}), "utf-8-sig")
    Path("set").mkdir()
    Path("set/input_0.pb").write_bytes(numpy_helper.from_array(X).SerializeToString())
    entry = run(ADD, *options, "--save-outputs", "out.npz")
    assert list(entry["generated"]) == ["other"]
    assert np.array_equal(np.load("out.npz")["y"], -X)


@pytest.mark.parametrize("name", ["a.npz", "a.json", "a"])
def test_a_saved_run_can_be_repeated(run, name):
    run(ADD, "--seed", 5, "--save-inputs", f"in-{name}", "--save-outputs", f"out-{name}")
    again = run(ADD, "--inputs", f"in-{name}", "--expect", f"out-{name}", "--rtol", 0, "--atol", 0)
    assert (again["generated"], again["found"]) == ({}, [])
    assert run(ADD, "--expect", f"out-{name}")["status"] == "failed"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("othr=[[1,2]]", "did you mean `other`? It takes `x` float32[n, 2]"),
        ("x=[1,2]", "wants float32[n, 2] for `x`, not float32[2]"),
        ("x=whole.npy", "wants float32[n, 2] for `x`, not int64[3, 2]"),
        ("x=[[1,1e60]]", "float32 cannot hold"),
        ('x=[[1,"2"]]', "float32 cannot hold '2'"),
        ("x=[[1,2],[3]]", "not all of one length"),
        ("x=[[1,2]", "not JSON"),
        ("x=absent.npy", "No such file"),
        ("x=junk.npy", "cannot read `junk.npy`"),
        ("x=junk.pb", "not a whole TensorProto"),
    ],
)
def test_a_wrong_input_is_refused_with_its_cause(refusal, given, said):
    np.save("whole.npy", X.astype(np.int64))
    for name in ("junk.npy", "junk.pb"):
        Path(name).write_text("not an array at all")
    assert said in refusal(ADD, "--input", given)


@pytest.mark.parametrize("item", ["1.5", "256", "-1", "null"])
def test_an_integer_is_never_rounded_or_wrapped(refusal, item):
    graph = "g (uint8[1] x) => (uint8[1] y) { y = Identity (x) }"
    assert f"uint8 cannot hold {item}" in refusal(graph, "--input", f"x=[{item}]")


def test_nothing_is_unpickled(refusal, folder):
    class Trap:
        def __reduce__(self):
            return Path.touch, (folder / "sprung",)

    np.savez("trap.npz", x=np.array([Trap()], object))
    assert "pickled" in refusal(ADD, "--inputs", "trap.npz")
    assert not (folder / "sprung").exists()


def test_a_default_can_be_overridden(run):
    graph = "g (float[1] x, float[1] w) => (float[1] y) <float[1] w = {2}> { y = Mul (x, w) }"
    assert run(graph, "--input", "x=[3]")["statistics"]["y"]["max"] == 6
    assert run(graph, "--input", "x=[3]", "--input", "w=[5]")["statistics"]["y"]["max"] == 15
