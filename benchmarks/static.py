"""`check` and `infer` beside their peers, which come from the environment in $PEERS.

`make benchmark` sets that up and runs this. Two models are fetched from Hugging Face.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import DOCTOR, PEERS, Command, made, race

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
    tiny, long, longer = (made(scratch, "chain", count) for count in (1, 10**4, 10**5))
    heavy = made(scratch, "matrices", 64)
    minilm, piper = fetch(*MINILM, scratch / "minilm.onnx"), fetch(*PIPER, scratch / "piper.onnx")
    bare = [PYTHON, "-c", "import onnx"]
    symbolic = [PYTHON, "-m", "onnxruntime.tools.symbolic_shape_infer", "--input", minilm]
    symbolic.append("--auto_merge")  # without it, the tool gives up on this model
    return [
        ("`--help`", [DOCTOR, "--help"], "`import onnx`", bare),
        ("`check` MiniLM, cached", [DOCTOR, "check", minilm, "--isolated"], "`import onnx`", bare),
        ("`check` one node", check(tiny), "onnx.checker", checker(tiny)),
        ("`check` MiniLM", check(minilm), "onnx.checker", checker(minilm)),
        ("`check` MiniLM", check(minilm), "onnx-doctor", [PEERS / "onnx-doctor", "check", minilm]),
        (
            "`check` MiniLM",
            check(minilm),
            "Polygraphy",
            [PEERS / "polygraphy", "check", "lint", minilm],
        ),
        ("`check` 1 GiB inline", check(heavy), "onnx.checker", checker(heavy)),
        ("`check` 10,000 nodes", check(long), "onnx.checker", checker(long)),
        ("`check` 100,000 nodes", check(longer), "onnx.checker", checker(longer)),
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
