"""`repair --speed` beside onnxslim and onnxruntime's transformer optimiser, each used alone.

Usage: speed.py MODEL SAMPLES [--kind KIND HEADS WIDTH] [--also MODEL...] [-- OPTIONS OF REPAIR]

KIND is the optimiser's `model_type`. All are timed in turns in bare sessions on one thread, on the
first sample. The optimiser needs PyTorch, so run this in `.venv/torch`.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from harness import DOCTOR, once

ROUNDS = 41
SLIM = "import sys, onnx, onnxslim; onnx.save(onnxslim.slim(sys.argv[1]), sys.argv[2])"
FUSE = (
    "import sys; from onnxruntime.transformers.optimizer import optimize_model; "
    "_, a, b, kind, heads, width = sys.argv; "
    "optimize_model(a, kind, int(heads), int(width)).save_model_to_file(b)"
)


def ratios(paths, feeds):
    """Of each model's time to the first one's, as the median over the rounds."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    sessions = [onnxruntime.InferenceSession(path, options) for path in paths]

    def lap(session):
        start = time.perf_counter()
        session.run(None, feeds)
        return time.perf_counter() - start

    rounds = [[*map(lap, sessions)] for _ in range(ROUNDS + 2)][2:]
    return [median(laps[at] / laps[0] for laps in rounds) for at in range(len(paths))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    absolute = {"type": lambda text: Path(text).absolute()}
    parser.add_argument("model", **absolute)
    parser.add_argument("samples", **absolute)
    parser.add_argument("--kind", nargs=3)
    parser.add_argument("--also", nargs="+", default=[], **absolute)
    parser.add_argument("options", nargs="*")
    given = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as folder:
        slim, fused, cured, fed = (
            Path(folder, n) for n in ("a.onnx", "b.onnx", "c.onnx", "in.npz")
        )
        fed_by = [given.model, "--samples", given.samples]
        tools = {"onnxslim": (slim, [sys.executable, "-c", SLIM, given.model, slim])}
        if given.kind:
            command = [sys.executable, "-c", FUSE, given.model, fused, *given.kind]
            tools["onnxruntime's optimiser"] = fused, command
        options = ["--speed", "--threads", "1", *given.options]
        tools["repair"] = cured, [DOCTOR, "repair", *fed_by, *options, "-o", cured]
        costs = {name: once(command) for name, (_, command) in tools.items()}
        once([DOCTOR, "run", *fed_by, "--no-probes", "--save-inputs", fed])
        import numpy as np

        paths = {p.name: p for p in given.also} | {name: tool[0] for name, tool in tools.items()}
        _, *found = ratios([given.model, *paths.values()], dict(np.load(fed)))
    print("| Model | Its time, against the first | Cost of making it |\n|---|---|---|")
    for name, ratio in zip(paths, found, strict=True):
        print(f"| {name} | {ratio:.2f}× | {costs.get(name, '')} |")


if __name__ == "__main__":
    main()
