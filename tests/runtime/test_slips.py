"""Planted slips, alone and in pairs, are named rightly or not at all."""

import re
from itertools import combinations

import numpy as np
import pytest

import onnxdoctor
from tests.pipeline.folders import graph
from tests.support import parse, session

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def convolutional(random):
    text = """g (float[n,3,6,6] x) => (float[n,5] y, float[n,5] z) {
        a = Conv (x, w, b)  r = Tanh (a)  f = Flatten (r)  y = MatMul (f, u)  z = MatMul (f, v) }"""
    w, b, u, v = (random.normal(0, 0.2, s) for s in ((4, 3, 3, 3), 4, (64, 5), (64, 5)))
    return graph(text, w=w, b=b, u=u, v=v), 1


def channels_last(random):
    text = """g (float[n,6,6,3] x) => (float[n,5] y, float[n,5] z) {
        f = Flatten (x)  a = Gemm (f, w, b)  r = Softsign (a)
        y = MatMul (r, u)  z = MatMul (r, v) }"""
    w, b, u, v = (random.normal(0, 0.3, s) for s in ((108, 9), 9, (9, 5), (9, 5)))
    return graph(text, w=w, b=b, u=u, v=v), 3


def patches(random):
    text = """g (float[n,3,6,6] x) => (float[n,4,5] y, float[n,4,5] z) {
        a = Conv <strides = [3, 3]> (x, w, b)  r = Sin (a)  f = Reshape (r, shape)
        t = Transpose <perm = [0, 2, 1]> (f)  y = MatMul (t, u)  z = MatMul (t, v) }"""
    w, b, u, v = (random.normal(0, 0.3, s) for s in ((8, 3, 3, 3), 8, (8, 5), (8, 5)))
    return graph(text, w=w, b=b, u=u, v=v, shape=[0, 8, 4]), 1


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


# Each by the words that name it. The user's code leaves out what the source does.
WORDS = {
    "bgr": "BGR",
    "255": "divided by 255",
    "norm": r"(?<!no longer )normalised by ImageNet",
    "layout": "reshaped between channels first and last",
    "softmax": "through a softmax",
    "sigmoid": "through a sigmoid",
    "pooling": "pooled",
    "order": "another order",
}
PLANTED = [(name,) for name in WORDS] + [
    pair for pair in combinations(WORDS, 2) if pair != ("softmax", "sigmoid")
]


def planted(build, slips, seed):
    random = np.random.default_rng(seed)
    model, channel = build(random)
    picture = random.uniform(size=(2, 6, 6, 3))
    right = (picture - MEAN) / STD if "norm" in slips else picture
    fed = picture[..., ::-1] if "bgr" in slips else picture
    fed = fed * 255 if "255" in slips else fed
    right, arranged = (np.moveaxis(x, 3, channel).astype(np.float32) for x in (right, fed))
    if "layout" in slips:
        arranged = np.moveaxis(fed, 3, 4 - channel).reshape(arranged.shape).astype(np.float32)
    y, z = session(model).run(None, {"x": right})
    y = y.mean(1) if "pooling" in slips else y
    y = softmax(y) if "softmax" in slips else 1 / (1 + np.exp(-y)) if "sigmoid" in slips else y
    return (
        model,
        {"x": arranged},
        dict(zip("zy" if "order" in slips else "yz", (y, z), strict=True)),
    )


def cause_of(model, inputs, expect):
    result = onnxdoctor.run(model, inputs, expect=expect, no_probes=True)
    assert not result.ok
    notes = (note.message for found in result.errors for note in found.related)
    return next((note for note in notes if note.startswith("the cause:")), None)


@pytest.mark.parametrize("build", [convolutional, channels_last, patches])
@pytest.mark.slow
def test_nine_in_ten_are_named_and_none_wrongly(build):
    cases = [slips for slips in PLANTED if build is patches or "pooling" not in slips]
    right = 0
    for seed, slips in enumerate(cases):
        if cause := cause_of(*planted(build, slips, seed)):
            named = {name for name, words in WORDS.items() if re.search(words, cause)}
            steps = 1 + len(
                re.findall(r" and then | and `| and the outputs", re.sub(r"\(.*?\)", "", cause))
            )
            assert (named, steps) == ({*slips}, len(slips)), cause
            right += 1
    assert right >= 0.9 * len(cases)


@pytest.mark.parametrize("rank", range(6))
def test_no_shape_of_output_troubles_the_search(rank):
    shape = (2, 3, 1, 3, 2)[:rank]
    kind = f"float{[*shape] if shape else ''}"
    model = graph(f"g ({kind} x) => ({kind} y) {{ y = Exp (x) }}")
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    result = onnxdoctor.run(model, {"x": x}, expect={"y": np.asarray(7 - x)}, no_probes=True)
    assert [error.rule for error in result.errors] == ["unexpected-output"]


def test_three_slips_in_one_picture():
    cause = cause_of(*planted(convolutional, ("bgr", "255", "norm"), 0))
    assert all(re.search(WORDS[name], cause) for name in ("bgr", "255", "norm"))


@pytest.mark.parametrize("build", [convolutional, channels_last, patches])
def test_other_weights_have_no_cause(build):
    model, inputs, _ = planted(build, (), 1)
    other, _, _ = planted(build, (), 2)
    assert (
        cause_of(model, inputs, dict(zip("yz", session(other).run(None, inputs), strict=True)))
        is None
    )


def test_a_label_alone_is_no_evidence_of_a_cause():
    model = parse("""g (float[1,3,2,2] x) => (int64[1] y) {
        m = GlobalAveragePool (x)  f = Flatten (m)  y = ArgMax <axis = 1, keepdims = 0> (f) }""")
    x = np.arange(12, dtype=np.float32).reshape(1, 3, 2, 2)
    assert cause_of(model, {"x": x}, {"y": np.array([0])}) is None


@pytest.mark.parametrize("own", ["LOGISTIC", "NONE"])
def test_a_post_transform_is_named_at_its_node_and_repaired(own):
    def classifier(transform):
        return parse(f"""g (float[n,2] x) => (int64[n] label, float[n,3] p) {{
        [head] label, p = ai.onnx.ml.LinearClassifier <classlabels_ints = [0, 1, 2],
            coefficients = [1.0, 2.0, -1.0, 0.5, 0.3, -2.0], intercepts = [0.1, 0.2, 0.3],
            post_transform = "{transform}"> (x) }}""")

    inputs = {"x": np.random.default_rng(0).normal(size=(4, 2)).astype(np.float32)}
    expect = dict(
        zip(("label", "p"), session(classifier("SOFTMAX")).run(None, inputs), strict=True)
    )
    (error,) = onnxdoctor.run(classifier(own), inputs, expect=expect).errors
    assert (error.location.node, error.help) == ("head", "set `post_transform` to SOFTMAX")
    assert onnxdoctor.repair(classifier(own), inputs=inputs, expect=expect).outcome == "repaired"


def test_one_number_does_not_agree_by_chance():
    text = """g (float[1,3,4,4] x) => (float[1,1] y) {
        f = Flatten (x)  a = MatMul (f, w)  y = Sigmoid (a) }"""
    random = np.random.default_rng(0)
    model = graph(text, w=random.normal(0, 0.05, (48, 1)))
    x = random.uniform(size=(1, 3, 4, 4)).astype(np.float32)
    (bgr,) = session(model).run(None, {"x": x[:, ::-1].copy()})
    assert "BGR" in cause_of(model, {"x": x}, {"y": bgr})
    assert cause_of(model, {"x": x}, {"y": bgr * np.float32(1.0005)}) is None
