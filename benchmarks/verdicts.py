"""How often `diff --run` is wrong about a mutant.

Usage: python -m benchmarks.verdicts [--each N] [--seed N] [--keep FOLDER] MODEL...
"""

import argparse
import multiprocessing
from collections import Counter
from pathlib import Path

import onnx

from tests.comparison.mutants import WRONG, trial

MAX_CRASHES = 5


def _try(path: Path, seed: int, each: int, keep: Path | None, found: multiprocessing.Queue) -> None:
    for number, (kind, said, mutant) in enumerate(trial(onnx.load(path), seed, each)):
        found.put((kind, said))
        if keep and said != ("differs" if kind == "edit" else "match"):
            keep.mkdir(exist_ok=True)
            onnx.save(mutant, keep / f"{path.stem}.{seed}.{number}.{kind}.{said[:2]}.onnx")


def verdicts(path: Path, seed: int, each: int, keep: Path | None) -> Counter[tuple[str, str]]:
    """In a process of its own, since a mutant can crash the oracle's runtime."""
    counts: Counter[tuple[str, str]] = Counter()
    for attempt in range(MAX_CRASHES):
        found: multiprocessing.Queue = multiprocessing.Queue()
        left = each - sum(n for (kind, _), n in counts.items() if kind == "edit")
        process = multiprocessing.Process(
            target=_try, args=(path, seed + attempt, left, keep, found)
        )
        process.start()
        process.join()
        counts.update(found.get() for _ in range(found.qsize()))
        if process.exitcode >= 0:
            break
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--each", type=int, default=40, help="edits of each model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="save the mutants that are judged wrongly")
    given, total = parser.parse_args(), Counter()
    for path in given.models:
        total += (counts := verdicts(path, given.seed, given.each, given.keep))
        print(path.name, *(f"{k}: {s} {n};" for (k, s), n in sorted(counts.items())), flush=True)
    for kind, wrong in sorted(WRONG):
        count = sum(n for (own, _), n in total.items() if own == kind)
        unsure = total[kind, "no evidence"]
        print(f"{count} {kind}s: {total[kind, wrong]} `{wrong}`, {unsure} with no evidence")


if __name__ == "__main__":
    main()
