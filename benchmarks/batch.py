"""`check` on a large zoo: beside the peers, from the cache, and the parent's memory.

    python benchmarks/batch.py FOLDER [--models N] [--rounds N] [--only speed|memory] [--distinct]

The zoo is made of copies of the models in FOLDER. Copies share their inference within a worker;
--distinct prevents that, by naming each one's batch size differently. Set PEERS to an environment
with onnx-doctor.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from statistics import median

import psutil
from harness import DOCTOR, PEERS, once

CHECKER = """
import pathlib, sys, onnx
for path in pathlib.Path(sys.argv[1]).rglob("*.onnx"):
    try:
        onnx.checker.check_model(path, full_check=True)
    except Exception:
        pass
"""
FINISHED = (0, 1)
BATCH_LABEL = b"\x12\x05batch"  # a dim_param, as protobuf stores it


def make_zoo(seeds: list[Path], folder: Path, count: int, *, distinct: bool = False) -> Path:
    for number, seed in zip(range(count), cycle(seeds)):
        target = folder / f"{number // 100:03}" / f"{number:05}_{seed.name}"
        target.parent.mkdir(parents=True, exist_ok=True)
        label = b"\x12\x05b%04x" % (number & 0xFFFF) if distinct else BATCH_LABEL
        target.write_bytes(seed.read_bytes().replace(BATCH_LABEL, label))
    return folder


def speed(zoo: Path, scratch: Path, rounds: int) -> None:
    cache = scratch / "cache"
    ours = [DOCTOR, "check", zoo, "--cache-dir", cache]
    commands = {
        "onnx-doctor check": [PEERS / "onnx-doctor", "check", zoo],
        "onnx.checker loop": [sys.executable, "-c", CHECKER, zoo],
        "--no-cache": [*ours, "--no-cache"],
        "filling the cache": ours,
        "from the cache": ours,
    }
    if not (PEERS / "onnx-doctor").exists():
        print(f"onnx-doctor is not in {PEERS}, so it is left out")
        del commands["onnx-doctor check"]
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        shutil.rmtree(cache, ignore_errors=True)
        for name, command in commands.items():
            times[name].append(once(command, FINISHED).seconds)
    seconds = {name: median(taken) for name, taken in times.items()}
    for name, taken in seconds.items():
        print(f"{name:<20}{taken:7.2f} s")
    for name, base in ("--no-cache", "onnx-doctor check"), ("from the cache", "filling the cache"):
        if base in seconds:
            print(f"{name} / {base}: {seconds[name] / seconds[base]:.3f}")


def parent_megabytes(zoo: Path) -> float:
    """Sampled, since the system's own peak would take in the workers."""
    command = [DOCTOR, "check", zoo, "--no-cache", "--output-format", "jsonl"]
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    if process.returncode not in FINISHED:
        sys.exit(f"exit {process.returncode}")
    return peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--only", choices=("speed", "memory"))
    parser.add_argument("--distinct", action="store_true")
    options = parser.parse_args()
    seeds = sorted(options.folder.glob("*.onnx"), key=os.path.getsize)
    if not seeds:
        parser.error(f"{options.folder} has no .onnx file")
    once([DOCTOR, "check", "--no-cache", *seeds], FINISHED)  # warms the bytecode
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if options.only != "memory":
            zoo = make_zoo(seeds, scratch / "zoo", options.models, distinct=options.distinct)
            speed(zoo, scratch, options.rounds)
        for count in (options.models, 10 * options.models) if options.only != "speed" else ():
            zoo = make_zoo(seeds[:3], scratch / str(count), count)  # the parent never reads them
            print(f"parent, {count:,} models, jsonl: {parent_megabytes(zoo):.1f} MB")


if __name__ == "__main__":
    main()
