"""`check` and `infer` beside their peers, which come from the environment in $PEERS.

`make benchmark` sets that up and runs this. Two models are fetched from Hugging Face.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import DOCTOR, PEERS, Command, once, race

# These run in processes of their own: a child's peak memory starts from its parent's.
MAKE = """
import sys, numpy as np, onnx
from onnx import helper as h, numpy_helper as n
path, count, width = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
weights = [n.from_array(np.ones((width, width), "f"), f"w{i}") for i in range(count * bool(width))]
nodes = [h.make_node("MatMul" if width else "Neg", [f"v{i}", *[f"w{i}"] * bool(width)],
                     [f"v{i + 1}"], name=f"n{i}") for i in range(count)]
ends = [[h.make_tensor_value_info(f"v{i}", 1, ["batch", width or 8])] for i in (0, count)]
graph = h.make_graph(nodes, "g", *ends, weights)
onnx.save(h.make_model(graph, ir_version=10, opset_imports=[h.make_opsetid("", 21)]), path)
"""
CHECKER = "import sys, onnx; onnx.checker.check_model(sys.argv[1], full_check=True)"
SHAPE_INFERENCE = """
import sys, onnx_ir, onnx_shape_inference
onnx_shape_inference.infer_symbolic_shapes(onnx_ir.load(sys.argv[1]))
"""
FETCH = "import sys, huggingface_hub as hub; print(hub.hf_hub_download(*sys.argv[1:]))"
MINILM = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
PIPER = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
PYTHON = PEERS / "python"


def fetch(repository: str, file: str, target: Path) -> Path:
    cached = subprocess.check_output([PYTHON, "-c", FETCH, repository, file], text=True)
    return Path(shutil.copyfile(cached.strip(), target))


def check(model: Path) -> Command:
    return [DOCTOR, "check", model, "--isolated", "--no-cache"]


def infer(model: Path) -> Command:
    return [DOCTOR, "infer", model, "--isolated", "--output-format", "json"]


def checker(model: Path) -> Command:
    return [PYTHON, "-c", CHECKER, model]


def rows(scratch: Path) -> list[tuple[str, Command, str, Command]]:
    made = {}
    for name, sizes in {
        "tiny": (1, 0),
        "10k": (10**4, 0),
        "100k": (10**5, 0),
        "1g": (64, 2048),
    }.items():
        made[name] = scratch / f"{name}.onnx"
        once([sys.executable, "-c", MAKE, made[name], *map(str, sizes)])
    minilm, piper = fetch(*MINILM, scratch / "minilm.onnx"), fetch(*PIPER, scratch / "piper.onnx")
    bare = [PYTHON, "-c", "import onnx"]
    symbolic = [PYTHON, "-m", "onnxruntime.tools.symbolic_shape_infer", "--input", minilm]
    symbolic.append("--auto_merge")  # without it, the tool gives up on this model
    return [
        ("`--help`", [DOCTOR, "--help"], "`import onnx`", bare),
        ("`check` MiniLM, cached", [DOCTOR, "check", minilm, "--isolated"], "`import onnx`", bare),
        ("`check` one node", check(made["tiny"]), "onnx.checker", checker(made["tiny"])),
        ("`check` MiniLM", check(minilm), "onnx.checker", checker(minilm)),
        ("`check` MiniLM", check(minilm), "onnx-doctor", [PEERS / "onnx-doctor", "check", minilm]),
        (
            "`check` MiniLM",
            check(minilm),
            "Polygraphy",
            [PEERS / "polygraphy", "check", "lint", minilm],
        ),
        ("`check` 1 GiB inline", check(made["1g"]), "onnx.checker", checker(made["1g"])),
        ("`check` 10,000 nodes", check(made["10k"]), "onnx.checker", checker(made["10k"])),
        ("`check` 100,000 nodes", check(made["100k"]), "onnx.checker", checker(made["100k"])),
        ("`infer` MiniLM", infer(minilm), "symbolic_shape_infer", symbolic),
        (
            "`infer` Piper",
            infer(piper),
            "onnx-shape-inference",
            [PYTHON, "-c", SHAPE_INFERENCE, piper],
        ),
    ]


def main() -> None:
    print("| Work | onnxdoctor | Peer | Its cost | Time | Memory |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for work, ours, peer, theirs in rows(Path(scratch)):
            costs = race({"ours": ours, "theirs": theirs})
            ratios = [f"{a / b:.2f}×" for a, b in zip(*costs.values(), strict=True)]
            cells = [work, str(costs["ours"]), peer, str(costs["theirs"]), *ratios]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
