"""Holds what `infer` says of each tensor against real runs. It exits with 1 if any is wrong.

Declared shapes are removed first, so the figure is what inference works out alone. onnxdoctor only
makes the inputs: the runs are those of a bare onnxruntime session, unoptimised.
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

import onnxdoctor
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.model.ort_api import onnxruntime
from onnxdoctor.model.reader import read
from onnxdoctor.runtime.inputs.choose import Chooser
from onnxdoctor.runtime.inputs.recipes import FALLBACKS, USUAL
from onnxdoctor.runtime.options import InputSource
from onnxdoctor.runtime.values import to_native

EXPORTS = Path(__file__).parents[1] / "tests" / "exports" / "models"
PUBLISHED = (
    ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
)
SEEDS = 3  # runs at each set of sizes, which show the shapes that vary with data
FUNCTIONS = {"min": min, "max": max, "broadcast": lambda a, b: b if a == 1 else a}


class Run(NamedTuple):
    sizes: dict[str, int]
    tensors: dict[str, tuple[str, tuple[int, ...]]]  # the element type and the shape of each


def forget_shapes(graph: onnx.GraphProto) -> None:
    del graph.value_info[:]
    for output in graph.output:
        if output.type.HasField("tensor_type"):
            output.type.tensor_type.ClearField("shape")
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                forget_shapes(attribute.g)


def name_axes(graph: onnx.GraphProto) -> None:
    """A shape can be stated only in sizes that have names."""
    for index, declared in enumerate(graph.input):
        for axis, dim in enumerate(declared.type.tensor_type.shape.dim):
            if dim.dim_value <= 0 and dim.dim_param in ("", "?"):
                dim.dim_param = f"input{index}_axis{axis}"


def sizes_in(graph: onnx.GraphProto, feeds: dict) -> dict[str, int]:
    return {
        dim.dim_param: feeds[declared.name].shape[axis]
        for declared in graph.input
        for axis, dim in enumerate(declared.type.tensor_type.shape.dim)
        if dim.dim_param and declared.name in feeds
    }


def exposing(model: onnx.ModelProto):
    """A session that gives the result of every node of the main graph."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    del exposed.graph.output[:]
    names = (name for node in model.graph.node for name in node.output if name)
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    runtime = onnxruntime()
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return runtime.InferenceSession(exposed.SerializeToString(), options, ["CPUExecutionProvider"])


def runs_of(model: onnx.ModelProto) -> Iterator[Run]:
    """At the usual sizes, at 1, and at two larger sets; each moved as the model needs."""
    session, chooser = exposing(model), Chooser(analyse(read(model)), InputSource())
    names = [output.name for output in session.get_outputs()]
    usual = chooser.first().sizes.values
    for factor, more in ((1, 0), (0, 1), (1, 3), (2, 1)):
        wanted = {name: factor * size + more for name, size in usual.items()}
        for seed in range(SEEDS):
            for recipe in (USUAL, *FALLBACKS):
                made = chooser.make(recipe, wanted, seed).values
                feeds = {name: to_native(value) for name, value in made.items()}
                try:
                    values = session.run(names, feeds)
                except Exception:  # noqa: BLE001 - onnxruntime's errors share no other base
                    continue
                tensors = {
                    name: ("string" if value.dtype == object else value.dtype.name, value.shape)
                    for name, value in zip(names, values, strict=True)
                    if isinstance(value, np.ndarray)
                }
                yield Run(sizes_in(model.graph, feeds), tensors)
                break


def evaluated(formula: int | str | None, sizes: dict[str, int]) -> int | None:
    """None unless the sizes of the inputs settle it."""
    if not isinstance(formula, str):
        return formula
    plain = re.sub("`([^`]*)`", lambda name: str(sizes.get(name[1], "unsettled")), formula)
    try:
        return eval(plain, {"__builtins__": {}}, FUNCTIONS | sizes)
    except NameError:
        return None


def grade(inferred: object, name: str, runs: list[Run]) -> str:
    """`named` has a size such as `_n`, which is said to depend on data, and did not vary here.

    A tensor that `varies` is excused for not being exact, and never for being wrong.
    """
    dtype, shape = getattr(inferred, "dtype", None), getattr(inferred, "shape", None)
    is_settled, seen = True, {}
    for run in runs:
        real_dtype, real = run.tensors[name]
        sizes = [None] * len(real) if shape is None else [evaluated(d, run.sizes) for d in shape]
        if dtype not in (None, real_dtype) or len(sizes) != len(real):
            return "wrong"
        if any(size not in (None, actual) for size, actual in zip(sizes, real, strict=True)):
            return "wrong"
        is_settled &= None not in sizes
        seen.setdefault(tuple(run.sizes.values()), set()).add(real)
    if any(len(shapes) > 1 for shapes in seen.values()):
        return "varies"
    if dtype is None or shape is None or None in shape:
        return "unknown"
    return "exact" if is_settled else "named"


def score(path: Path) -> Counter[str]:
    model = onnx.load(path)
    forget_shapes(model.graph)
    name_axes(model.graph)
    if not (runs := list(runs_of(model))):
        sys.exit(f"{path} did not run")
    inferred = onnxdoctor.infer(model)
    grades = {name: grade(inferred.values.get(name), name, runs) for name in runs[0].tensors}
    for constraint in inferred.constraints:
        if any(evaluated(constraint.expr, run.sizes) is False for run in runs):
            grades[constraint.expr] = "wrong"
    tally = Counter(grades.values()) + Counter(alarms=len(onnxdoctor.check(path).errors))
    sets = len({tuple(run.sizes.values()) for run in runs})
    print(f"{path.name}: {dict(tally)}, at {sets} sets of sizes")
    for verdict in ("wrong", "unknown", "named"):
        if names := [name for name in grades if grades[name] == verdict]:
            print(f"  {verdict}: {', '.join(names[:5])}")
    return tally


def published() -> list[Path]:
    from huggingface_hub import hf_hub_download

    return [Path(hf_hub_download(*file)) for file in PUBLISHED]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=EXPORTS, help="of working models")
    parser.add_argument("--published", action="store_true", help="fetch MiniLM and Piper instead")
    options = parser.parse_args()
    if not (paths := published() if options.published else sorted(options.folder.glob("*.onnx"))):
        parser.error(f"{options.folder} has no model")
    total = sum(map(score, paths), Counter())
    counted = sum(total[verdict] for verdict in ("exact", "named", "unknown", "wrong"))
    print(
        f"{len(paths)} models, {counted:,} tensors: {total['exact'] / counted:.2%} exact,",
        f"{total['named']} named, {total['unknown']} unknown, {total['wrong']} wrong;",
        f"{total['varies']} more vary with data; {total['alarms']} errors from check",
    )
    sys.exit(bool(total["wrong"] or total["alarms"]))


if __name__ == "__main__":
    main()
