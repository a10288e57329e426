"""Scores `--target` against real runtimes: python -m scripts.targets.score [--models FOLDER]

A case counts if `check` alone finds no error in it, and its IR version and opsets are within the
runtime's limits. A refusal is a failure to load or to run it. Only an error foresees one.
"""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from onnxdoctor.core.rule import ERROR
from onnxdoctor.core.settings import Settings
from onnxdoctor.lint import engine
from onnxdoctor.lint.rules.target.target_kernel import TARGET_KERNEL
from onnxdoctor.lint.rules.target.target_version import TARGET_VERSION
from onnxdoctor.lint.subject import Subject
from onnxdoctor.targets.names import parse_target, parse_targets
from onnxdoctor.targets.target import Concern, target_for
from scripts.targets import corpus
from scripts.targets.case import Case
from scripts.targets.installed import RELEASES, Installed

# The share of each one's refusals that must be foreseen.
GOALS = {
    **{Installed("onnxruntime", release): 0.95 for release in ("1.17", "1.20", "1.23")},
    Installed("onnxruntime", RELEASES["onnxruntime"][-1]): 0.95,
    Installed("onnxruntime-web", RELEASES["onnxruntime-web"][-1]): 0.95,
    Installed("openvino", RELEASES["openvino"][-1]): 0.60,
}
MAX_FALSE = 0.002  # of what loads


def tally(cases: Sequence[Case], *, verbose: bool) -> dict[Installed, Counter[tuple[bool, bool]]]:
    """Counts by whether the runtime refuses, and whether we say so."""
    answers = {runtime: runtime.answers(cases) for runtime in GOALS}
    counts = {runtime: Counter[tuple[bool, bool]]() for runtime in GOALS}
    settings = Settings(targets=parse_targets(map(str, GOALS)))
    for index, case in enumerate(cases):
        subject = Subject(case.analysed(), settings)
        errors = [finding for finding in engine.find(subject) if finding.rule.severity is ERROR]
        if own := [finding for finding in errors if finding.target is None]:
            if verbose:
                print(f"left out: {case.name}: {own[0].message}")
            continue
        for runtime, target in zip(GOALS, subject.targets, strict=True):
            said = {f.rule: f.message for f in errors if f.target == target.label}
            answer = answers[runtime][index]
            if TARGET_VERSION not in said or not answer.is_refusal:
                counts[runtime][answer.is_refusal, bool(said)] += 1
                if verbose and answer.is_refusal != bool(said):
                    why = said.get(TARGET_KERNEL) or " ".join(answer.said.split())[-200:]
                    print(f"{runtime} {answer.outcome}: {case.name}: {why}")
    return counts


def fallbacks(package: str, spelled: str, cases: Sequence[Case]) -> str:
    """Of single nodes that load. The provider's own code places them, though it runs none."""
    build, target = Installed(package, RELEASES[package][-1]), target_for(parse_target(spelled))
    counts = Counter(
        (bool(answer.said), bool(target.remarks(case.analysed(), Concern.FALLBACK)))
        for case, answer in zip(cases, build.answers(cases), strict=True)
        if not answer.is_refusal
    )
    left, taken = (counts[real, True] + counts[real, False] for real in (True, False))
    return (
        f"{build}: {counts[True, True]:,} of {left:,} fall-backs foreseen, "
        f"and {counts[False, True]:,} of {taken:,} other cases wrongly said to fall back"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="exported models, to try as well")
    parser.add_argument("--seed", type=int, default=2, help="of the held-out cases")
    parser.add_argument("--verbose", action="store_true", help="list the cases that we get wrong")
    given = parser.parse_args()
    sets = {
        "the tables' own": corpus.for_tables(given.models),
        "held out": corpus.held_out(given.seed),
    }
    rows, holds = (
        ["| Cases | Runtime | Refusals foreseen | False errors |", "|---|---|---|---|"],
        True,
    )
    for title, cases in sets.items():
        for runtime, counts in tally(cases, verbose=given.verbose).items():
            foreseen, false = counts[True, True], counts[False, True]
            refused, loaded = foreseen + counts[True, False], false + counts[False, False]
            holds &= foreseen >= GOALS[runtime] * refused and false <= MAX_FALSE * loaded
            rows.append(
                f"| {title} | {runtime} | {foreseen:,} of {refused:,} ({foreseen / refused:.1%}) "
                f"| {false:,} of {loaded:,} ({false / loaded:.2%}) |"
            )
    providers = {
        "onnxruntime-gpu": f"cuda=={RELEASES['onnxruntime-gpu'][-1]}",
        "onnxruntime-qnn": "qnn",
    }
    print(*rows, "", *(fallbacks(*pair, sets["held out"]) for pair in providers.items()), sep="\n")
    sys.exit(not holds)


if __name__ == "__main__":
    main()
