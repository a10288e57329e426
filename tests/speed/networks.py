"""Small networks that are slow in one way each."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from onnxdoctor.model.ort_api import onnxruntime
from tests.support import parse


def weighted(text, opset=21, seed=0, **weights):
    """Each weight is an array, or the shape of a random one."""
    model, random = parse(text, opset), np.random.default_rng(seed)
    for name, given in weights.items():
        array = given if isinstance(given, np.ndarray) else random.normal(0, 0.3, given).astype("f")
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def residual():
    return weighted(
        """g (float[1,8,12,12] x) => (float[1,8,12,12] y) {
            [stem] a = Conv <pads = [1,1,1,1]> (x, w1, b1)
            r = Relu (a)
            [inner] b = Conv <pads = [1,1,1,1]> (r, w2, b2)
            [join] s = Add (b, r)
            [head] y = Conv (s, w3, b3)
        }""",
        w1=(8, 8, 3, 3),
        w2=(8, 8, 3, 3),
        w3=(8, 8, 1, 1),
        **{f"b{n}": (8,) for n in (1, 2, 3)},
    )


def perceptron():
    return weighted(
        """g (float[N,32] x) => (float[N,16] y) {
            [first] a = MatMul (x, w1)
            r = Relu (a)
            [second] y = MatMul (r, w2)
        }""",
        w1=(32, 64),
        w2=(64, 16),
    )


def feeds(shape, count=6, seed=1):
    random = np.random.default_rng(seed)
    return [{"x": random.uniform(-1, 1, shape).astype("f")} for _ in range(count)]


def quantised(model, calibration=None, **options):
    """By onnxruntime, in the working directory: statically if there are feeds to calibrate on."""
    onnxruntime()
    from onnxruntime import quantization

    onnx.save(model, "float.onnx")
    if calibration is None:
        quantization.quantize_dynamic("float.onnx", "int8.onnx", **options)
    else:
        left = iter(calibration)
        reader = type("Reader", (), {"get_next": lambda _: next(left, None)})()
        options = {
            k: getattr(quantization.QuantType, v) if "_type" in k[-5:] else v
            for k, v in options.items()
        }
        quantization.quantize_static("float.onnx", "int8.onnx", reader, **options)
    return Path("int8.onnx")


def layer_norm(square="Pow (d, two)", normalise="n = Div (d, s)", outputs="", opset=17):
    return weighted(
        f"""g (float[N,16] x) => (float[N,16] y{outputs})
            <float two = {{2}}, float eps = {{1e-5}}> {{
            m = ReduceMean <axes = [-1]> (x)
            d = Sub (x, m)
            q = {square}
            [variance] v = ReduceMean <axes = [-1]> (q)
            e = Add (v, eps)
            s = Sqrt (e)
            {normalise}
            k = Mul (n, scale)
            y = Add (k, bias)
        }}""",
        opset,
        scale=(16,),
        bias=(16,),
    )


GELU = """g (float[N,16] x) => (float[N,16] y{})
    <float root = {{1.4142135}}, float one = {{1}}, float half = {{0.5}}> {{
    a = Div (x, root)  [erf] b = Erf (a)  c = Add (b, one)  d = Mul (x, c)  y = Mul (d, half)
}}"""

H, WIDTH = 5, 3
_LSTM = """
    {order} = Split <axis = 1, num_outputs = 4> (z)
    i = Sigmoid (zi)  o = Sigmoid (zo)  f = Sigmoid (zf)  u = Tanh (zu)
    keep = Mul (c, f)  fresh = Mul (i, u)  c2 = Add (fresh, keep)
    tc = Tanh (c2)  h2 = Mul (o, tc)
"""
_GATES = """
    a = MatMul (row, w)  p = Gemm (h, r, b)
    az, ar, an = Split <axis = 1, num_outputs = 3> (a)
    pz, pr, pn = Split <axis = 1, num_outputs = 3> (p)
    sz = Add (az, pz)  z = Sigmoid (sz)  sr = Add (ar, pr)  gate = Sigmoid (sr)
"""
_RESET_AFTER = "reset = Mul (gate, pn)  sn = Add (an, reset)  n = Tanh (sn)"
_RESET_BEFORE = "reset = Mul (h, gate)  q = MatMul (reset, square)  sn = Add (q, an)  n = Tanh (sn)"
_BLEND = "rest = Sub (one, z)  old = Mul ({}, h)  new = Mul ({}, n)  h2 = Add (old, new)"
# For each body: the operator that it amounts to, and its count of gates.
CELLS = {
    "lstm": (
        "LSTM",
        4,
        "a = MatMul (row, w)  p = Gemm (h, r, b)  z = Add (a, p)"
        + _LSTM.format(order="zi, zf, zu, zo"),
    ),
    "lstm, joined": (
        "LSTM",
        4,
        "both = Concat <axis = 1> (h, row)  z = Gemm <transB = 1> (both, joined, b)"
        + _LSTM.format(order="zo, zu, zi, zf"),
    ),
    "gru": ("GRU", 3, _GATES + _RESET_AFTER + "  d = Sub (h, n)  e = Mul (d, z)  h2 = Add (e, n)"),
    "gru, reset first": ("GRU", 3, f"{_GATES} {_RESET_BEFORE} {_BLEND.format('z', 'rest')}"),
    "gru, flipped": ("GRU", 3, f"{_GATES} {_RESET_AFTER} {_BLEND.format('rest', 'z')}"),
    "rnn": ("RNN", 1, "a = MatMul (row, w)  p = Gemm (h, r, b)  z = Add (a, p)  h2 = Tanh (z)"),
    "rnn, relu": (
        "RNN",
        1,
        "a = MatMul (row, w)  p = Gemm (h, r, b)  z = Add (a, p)  h2 = Relu (z)",
    ),
}


def recurrent(body, gates, form="Loop", goes_on="more = Identity (go)"):
    """The loop gives its last states, and the hidden state of each step."""
    states = ["h", "c"] if "c2" in body else ["h"]

    def listed(pattern):
        return ", ".join(pattern.format(name) for name in states)

    state = f"float[N,{H}] "
    results = f"{listed(state + '{}2')}, {state}each"
    if form == "Loop":
        call = f"""Loop (count, yes, {listed("{}0")}) <body = step
            (int64 t, bool go, {listed(state + "{}")}) => (bool more, {results}) {{
                {goes_on}  row = Gather <axis = 1> (x, t)  {body}  each = Identity (h2)
            }}>"""
    else:
        call = f"""Scan ({listed("{}0")}, x) <num_scan_inputs = 1, scan_input_axes = [1],
            body = step ({listed(state + "{}")}, float[N,{WIDTH}] row) => ({results}) {{
                {body}  each = Identity (h2)
            }}>"""
    return weighted(
        f"""g (float[N,T,{WIDTH}] x, {listed(state + "{}0")})
            => ({listed(state + "{}_last")}, float[T,N,{H}] all)
            <int64 axis = {{1}}, bool yes = {{1}}, float one = {{1}}> {{
            shape = Shape (x)
            count = Gather (shape, axis)
            [loop] {listed("{}_last")}, all = {call}
        }}""",
        w=(WIDTH, gates * H),
        r=(H, gates * H),
        b=(gates * H,),
        joined=(gates * H, H + WIDTH),
        square=(H, H),
    )
