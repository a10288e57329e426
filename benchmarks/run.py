"""A plain `onnxdoctor run` on MiniLM, against a bare onnxruntime script and Polygraphy.

Usage: [PEERS=VENV] python benchmarks/run.py MINILM.onnx
"""

import subprocess
import sys
from pathlib import Path

from harness import DOCTOR, PEERS, race

BARE = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
session.run(None, {given.name: numpy.ones((2, 7), "int64") for given in session.get_inputs()})
"""
# The harness sees only the largest process, and `run` has two. This adds up their peaks.
BOTH = """
import resource, sys
from onnxdoctor.cli.main import program
from onnxdoctor.runtime.worker.pool import acquire
program(["run", sys.argv[1], "--isolated", "--no-probes"], standalone_mode=False)
acquire().stop()
both = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
peaks = [resource.getrusage(who).ru_maxrss for who in both]
print(sum(peaks) / (1e6 if sys.platform == "darwin" else 1e3))
"""


def main(model: str) -> None:
    commands = {
        "bare script": [sys.executable, "-c", BARE, model],
        "--no-probes": [DOCTOR, "run", model, "--isolated", "--no-probes"],
        "onnxdoctor run": [DOCTOR, "run", model, "--isolated"],
    }
    if (PEERS / "polygraphy").exists():
        commands["polygraphy run"] = [PEERS / "polygraphy", "run", model, "--onnxrt"]
    costs = race(commands, rounds=9)
    bare = costs["bare script"]
    for name, cost in costs.items():
        print(f"{name:16}{cost}  ({cost.seconds / bare.seconds:.2f} times the bare script's time)")
    output = subprocess.check_output([sys.executable, "-c", BOTH, model], text=True)
    both = float(output.splitlines()[-1])
    print(f"both processes of onnxdoctor: {both:.0f} MB ({both / bare.megabytes:.2f} times)")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(str(Path(sys.argv[1]).absolute()))
