"""How often `diff --run` calls a model slower or faster than itself, on an idle and a busy machine.

Usage: timer.py MODEL... [--tries N] [--threads N]
"""

import argparse
import os
import subprocess
import sys
from contextlib import contextmanager

import onnxdoctor

# Bursts of work on large arrays, which take the cores, the caches and the memory bus in turn.
LOAD = """
import random, time, numpy as np
data = np.ones(8_000_000, "f")
while True:
    end = time.monotonic() + random.uniform(0.01, 0.5)
    while time.monotonic() < end:
        data @ data
    time.sleep(random.uniform(0, 0.15))
"""


@contextmanager
def busy(processes):
    load = [subprocess.Popen([sys.executable, "-c", LOAD]) for _ in range(processes)]
    try:
        yield
    finally:
        for process in load:
            process.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--tries", type=int, default=50)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    print("| Model | Machine | Time of a run | Called slower or faster |\n|---|---|---|---|")
    for model in options.models:
        inputs = onnxdoctor.run(model, no_probes=True).inputs
        for name, processes in (("idle", 0), ("busy", os.cpu_count())):
            with busy(processes):
                speeds = [
                    onnxdoctor.diff(
                        model, model, run=True, inputs=inputs, threads=options.threads
                    ).speed
                    for _ in range(options.tries)
                ]
            wrong = sum(speed.pace != "no clear difference" for speed in speeds)
            seconds = sorted(speed.a.seconds for speed in speeds)[len(speeds) // 2]
            print(
                f"| {model} | {name} | {1000 * seconds:.3g} ms | {wrong} of {len(speeds)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
