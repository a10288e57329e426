"""What `--target` costs: python benchmarks/targets.py MODEL

MODEL is, for the manual's figures, onnx/model.onnx of Xenova/all-MiniLM-L6-v2.
"""

import sys
import zlib
from pathlib import Path

from harness import DOCTOR, race

TARGETS = (
    "onnxruntime onnxruntime==1.17 onnxruntime:CUDA onnxruntime:CoreML onnxruntime:NNAPI "
    "onnxruntime:DirectML onnxruntime-web onnxruntime-web:webgpu onnxruntime-web:webgl openvino "
    "tensorrt"
)
PACKAGE = Path(__file__).resolve().parents[1] / "onnxdoctor"


def main() -> None:
    plain = [DOCTOR, "check", Path(sys.argv[1]).absolute(), "--isolated", "--no-cache"]
    commands = {"": plain} | {target: [*plain, "--target", target] for target in TARGETS.split()}
    costs = race(commands, rounds=15, statuses=(0, 1))
    print("| `--target` | Cost | Times a plain `check` |\n|---|---|---|")
    for target, cost in costs.items():
        print(f"| {target or 'none'} | {cost} | {cost.seconds / costs[''].seconds:.2f} |")
    packed = sum(len(zlib.compress(table.read_bytes())) for table in PACKAGE.rglob("*.json"))
    print(f"\nThe tables take {packed / 1e3:,.0f} kB when compressed, as in a wheel.")


if __name__ == "__main__":
    main()
