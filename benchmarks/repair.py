"""`repair` beside onnxruntime's float16 converter, its quantiser, and NVIDIA's AutoCast.

    python benchmarks/repair.py float16 MODEL SAMPLES UNSEEN
    python benchmarks/repair.py int8 MODEL SAMPLES UNSEEN MIN_TOP1

Each result is judged on the inputs in UNSEEN, which no tool sees. AUTOCAST names the Python of an
environment that has nvidia-modelopt; without it, that row is left out.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import DOCTOR, PEERS, Command, once

CONVERT = """import sys, onnx
from onnxruntime.transformers.float16 import convert_float_to_float16
onnx.save(convert_float_to_float16(onnx.load(sys.argv[1]), keep_io_types=True), sys.argv[2])"""
AUTOCAST = """import sys, onnx
from modelopt.onnx.autocast import convert_to_mixed_precision as convert
onnx.save(convert(sys.argv[1], keep_io_types=True, calibration_data=sys.argv[3]), sys.argv[2])"""
QUANTISE = """import sys
from onnxruntime.quantization import quantize_dynamic
quantize_dynamic(sys.argv[1], sys.argv[2], per_channel=len(sys.argv) > 3)"""


def float16_tools(model: Path, samples: Path, folder: Path) -> dict[str, Command]:
    ours = [DOCTOR, "repair", model, "--precision", "float16", "--samples", samples]
    tools = {
        "onnxruntime's converter": [PEERS / "python", "-c", CONVERT, model, folder / "0.onnx"],
        "repair": [*ours, "-o", folder / "1.onnx"],
    }
    if python := os.environ.get("AUTOCAST"):
        tools["AutoCast"] = [python, "-c", AUTOCAST, model, folder / "2.onnx", samples]
    return tools


def int8_tools(model: Path, samples: Path, folder: Path, gate: str) -> dict[str, Command]:
    quantiser = [PEERS / "python", "-c", QUANTISE, model]
    ours = [DOCTOR, "repair", folder / "0.onnx", "--reference", model, "--samples", samples]
    return {
        "onnxruntime's quantiser": [*quantiser, folder / "0.onnx"],
        "the same, per channel": [*quantiser, folder / "1.onnx", "per channel"],
        "repair of the first": [*ours, "--min-top1", gate, "-o", folder / "2.onnx"],
    }


def judged(model: Path, result: Path, unseen: Path) -> str:
    """By `diff`, which rounds float16 as a GPU does."""
    report = subprocess.run(
        [DOCTOR, "diff", model, result, "--run", "--samples", unseen, "--output-format", "json"],
        capture_output=True,
        check=False,
    )
    first = next(iter(json.loads(report.stdout)["outputs"].values()))
    error, top1 = first["relative_error"], first.get("top1_agreement")
    return ("lost" if error is None else f"{error:.2%} error") + (
        f", top-1 {top1:.1%}" if top1 else ""
    )


def main(kind: str, *arguments: str) -> None:
    model, samples, unseen = (Path(text).absolute() for text in arguments[:3])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tools = float16_tools if kind == "float16" else int8_tools
        for number, (tool, command) in enumerate(
            tools(model, samples, folder, *arguments[3:]).items()
        ):
            cost, result = once(command), folder / f"{number}.onnx"
            size = result.stat().st_size / model.stat().st_size
            print(
                f"{tool}: {judged(model, result, unseen)}; {size:.2f} of the size; {cost}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
