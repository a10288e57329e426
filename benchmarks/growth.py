"""How the time of `check` and of a float16 `repair` grows with the size of a model.

Usage: python -m benchmarks.growth [--only NAME] [--times N...] [--backend NAME]
"""

import argparse
import time
from functools import partial

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import onnxdoctor
from onnxdoctor.model.ort_api import onnxruntime

WIDTH = 8


def _model(nodes, weights, output, width=WIDTH, kind=TensorProto.FLOAT) -> onnx.ModelProto:
    ends = ([helper.make_tensor_value_info(name, kind, ["batch", width])] for name in ("x", output))
    stored = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "growth", *ends, stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


def split(count: int) -> onnx.ModelProto:
    parts = [f"part{at}" for at in range(count)]
    nodes = [
        helper.make_node("Split", ["x", "sizes"], parts, axis=1),
        helper.make_node("Concat", parts, ["y"], axis=1),
    ]
    return _model(nodes, {"sizes": np.ones(count, np.int64)}, "y", count)


def layers(count: int, scale: float = 0.02, dtype: type = np.float32) -> onnx.ModelProto:
    """With a large `scale`, the product in each layer is too large for float16."""
    random, nodes, weights, last = np.random.default_rng(0), [], {}, "x"
    for at in range(count // 3):
        weights[f"w{at}"] = (scale * random.standard_normal(WIDTH).clip(-4, 4)).astype(dtype)
        nodes += [
            helper.make_node("Mul", [last, f"w{at}"], [f"a{at}"]),
            helper.make_node("Softsign", [f"a{at}"], [f"b{at}"]),
            helper.make_node("Mean", ["x", f"b{at}"], [last := f"c{at}"]),
        ]
    return _model(nodes, weights, last, kind=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def load_time(count: int) -> float:
    content, start = layers(count, dtype=np.float16).SerializeToString(), time.perf_counter()
    onnxruntime().InferenceSession(content)
    return time.perf_counter() - start


to_float16 = partial(onnxdoctor.repair, precision="float16")
JOBS = {
    "split": (onnxdoctor.check, split, 2_000),
    "float16": (to_float16, layers, 9_000),
    "overflows": (to_float16, partial(layers, scale=1e5), 9_000),
    "spoilt": (onnxdoctor.repair, partial(layers, scale=1.5e4, dtype=np.float16), 9_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=JOBS, action="append")
    parser.add_argument("--times", type=float, nargs="+", default=[1, 10], help="of each size")
    parser.add_argument("--backend", default="onnxruntime", help="for the repairs")
    given = parser.parse_args()
    for name in given.only or JOBS:
        command, make, size = JOBS[name]
        if name != "split":
            command = partial(command, backend=given.backend)
        command(make(6))  # the first call pays for the imports
        for count in (int(size * times) for times in given.times):
            model, start = make(count), time.perf_counter()
            is_ok = command(model).ok
            print(f"{name}, {count:,}: {time.perf_counter() - start:.1f} s, ok: {is_ok}")
            if name != "split" and given.backend == "onnxruntime":
                print(f"  a bare onnxruntime loads it in float16 in {load_time(count):.1f} s")


if __name__ == "__main__":
    main()
