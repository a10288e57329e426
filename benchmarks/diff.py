"""Times `onnxdoctor diff`. See --help for its parts."""

import argparse
import shlex
import shutil
import tempfile
from pathlib import Path

from harness import DOCTOR, PEERS, made, race


def weights(folder):
    a, tiny = made(folder, "matrices", 64), made(folder, "chain", 1)
    b, changed = folder / "b.onnx", folder / "changed.onnx"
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


def alignment(folder):
    commands = {}
    for count in (4, 10_000, 100_000):
        a, b = made(folder, "blocks", count), made(folder, "blocks", count, "renamed")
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
