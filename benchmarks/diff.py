"""Times `onnxdoctor diff`. See --help for its parts."""

import argparse
import random
import shlex
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from harness import DOCTOR, PEERS, race
from onnx import TensorProto, helper, numpy_helper

LAYERS, WIDTH = 64, 2048  # 64 matrices of 16 MiB


def save(path, nodes, weights, width, output):
    x, y = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, ["N", width]) for n in ("x", output)
    )
    graph = helper.make_graph(nodes, "g", [x], [y], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)


def apart(function, *arguments, **keywords):
    """In a process of its own, since a child's peak memory starts from that of its parent."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(function, *arguments, **keywords).result()


def write_heavy(path, layers, width):
    chance = np.random.default_rng(0)
    names = ["x", *(f"h{layer}" for layer in range(layers))]
    nodes = [helper.make_node("MatMul", [names[i], f"w{i}"], [names[i + 1]]) for i in range(layers)]
    weights = [
        numpy_helper.from_array(chance.random((width, width), np.float32), f"w{layer}")
        for layer in range(layers)
    ]
    save(path, nodes, weights, width, names[-1])


def weights(folder):
    a, b, changed, tiny = (folder / f"{name}.onnx" for name in ("a", "b", "changed", "tiny"))
    apart(write_heavy, a, LAYERS, WIDTH)
    write_heavy(tiny, 1, 2)
    shutil.copy(a, b)
    shutil.copy(a, changed)
    with changed.open("r+b") as stream:
        stream.seek(a.stat().st_size // 2 + 4096)
        stream.write(b"\1")
    costs = race(
        {
            "cmp": ["cmp", a, b],
            "start-up": [DOCTOR, "diff", tiny, tiny],
            "identical copies": [DOCTOR, "diff", a, b],
            "one element changed": [DOCTOR, "diff", a, changed, "--fail-on", "none"],
        }
    )
    show("Two models of 1 GiB", costs)
    print(f"  3 × cmp + start-up: {3 * costs['cmp'].seconds + costs['start-up'].seconds:.2f} s")


def write_long(path, count, *, edited):
    """Residual blocks, all alike. The edited copy has other names, and 1 block in 25 is changed."""
    chance, nodes, last = random.Random(0), [], "x"
    for block in range(count // 4):
        p, q, r, s = (f"{'v' if edited else 'h'}{block}{part}" for part in "pqrs")
        edit = chance.choice(("attribute", "operator")) if edited and block % 25 == 12 else None
        nodes += [
            helper.make_node("Mul", [last, "scale"], [p]),
            helper.make_node("Softmax", [p], [q], axis=0 if edit == "attribute" else 1),
            helper.make_node("Tanh" if edit == "operator" else "Relu", [q], [r]),
            helper.make_node("Add", [last, r], [s]),
        ]
        last = s
    nodes[-1].output[0] = "y"
    save(path, nodes, [numpy_helper.from_array(np.float32(2), "scale")], 4, "y")


def alignment(folder):
    commands = {}
    for count in (4, 10_000, 100_000):
        a, b = folder / f"{count}a.onnx", folder / f"{count}b.onnx"
        apart(write_long, a, count, edited=False)
        apart(write_long, b, count, edited=True)
        commands[f"{count:,} nodes"] = [DOCTOR, "diff", a, b, "--fail-on", "none"]
    costs = race(commands, rounds=3)
    show("Alignment, with every name replaced and 1 node in 100 edited", costs)
    start, small, large = (cost.seconds for cost in costs.values())
    print(f"  ten times the nodes take {(large - start) / (small - start):.1f} times as long")


def quantisation(folder, model, quantised):
    """Polygraphy compares two models in two commands, and is given the same sizes."""
    shapes = [f"{name}:[2,128]" for name in ("input_ids", "attention_mask", "token_type_ids")]
    inputs, outputs = folder / "inputs.json", folder / "outputs.json"
    common = ["--onnxrt", "--onnx-outputs", "mark", "all"]
    first = [model, "--input-shapes", *shapes, "--save-inputs", inputs, "--save-outputs", outputs]
    second = [quantised, "--load-inputs", inputs, "--load-outputs", outputs]
    record, compare = (
        shlex.join(map(str, [PEERS / "polygraphy", "run", *words, *common]))
        for words in (first, second)
    )
    sizes = ["--dim", "batch_size=2", "--dim", "sequence_length=128"]
    costs = race(
        {
            "onnxdoctor": [DOCTOR, "diff", model, quantised, "--run", *sizes],
            "Polygraphy": ["sh", "-c", f"{record} || exit 3; {compare}"],
        },
        rounds=3,
        statuses=(1,),  # both find the mismatch
    )
    show("Locating MiniLM's quantisation error, at 2 × 128 tokens", costs)
    print(f"  {costs['Polygraphy'].seconds / costs['onnxdoctor'].seconds:.1f} times as fast")


def ranking(model, quantised, samples):
    command = [DOCTOR, "diff", model, quantised, "--run", "--samples", samples, "--fail-on", "none"]
    show("Ranking the quantised nodes", race({"onnxdoctor": command}, rounds=1))
    print(f"  the float model has {model.stat().st_size / 1e6:.0f} MB")


def show(title, costs):
    print(title)
    for name, cost in costs.items():
        print(f"  {name}: {cost}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="weights, alignment or both")
    parser.add_argument("--minilm", nargs=2, type=Path, metavar=("MODEL", "QUANTISED"))
    parser.add_argument("--rank", nargs=3, type=Path, metavar=("MODEL", "QUANTISED", "SAMPLES"))
    arguments = parser.parse_args()
    parts = {"weights": weights, "alignment": alignment}
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts or ([] if arguments.minilm or arguments.rank else parts):
            parts[name](Path(scratch))
        if arguments.minilm:
            quantisation(Path(scratch), *arguments.minilm)
        if arguments.rank:
            ranking(*arguments.rank)
