"""What `repair` makes of random PyTorch programs that were traced with a size as a number.

Usage: python -m benchmarks.cures [--count N] [--seed N]
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.repair.programs import outcome, programs, reason

SLOW = 10  # seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    counts: dict[bool, Counter[str]] = {False: Counter(), True: Counter()}
    with tempfile.TemporaryDirectory() as folder:
        for program in programs(given.count, given.seed):
            for with_outputs, counted in counts.items():
                start = time.perf_counter()
                said, result = outcome(program, Path(folder, "out.onnx"), with_outputs=with_outputs)
                counted[said] += 1
                seconds = time.perf_counter() - start
                if said == "wrong" or (said == "refused" and with_outputs) or seconds > SLOW:
                    case = f"{program.seed}: {program.traced} {program.steps}"
                    print(f"{said}, {with_outputs=}, {seconds:.0f} s, {case}", flush=True)
                    print("   ", reason(result), flush=True)
    for with_outputs, counted in counts.items():
        print("With" if with_outputs else "Without", "outputs at one other size:", dict(counted))


if __name__ == "__main__":
    main()
