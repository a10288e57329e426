"""Large and awkward work, each kind against a yardstick and with a limit on the ratio.

It prints a table, and exits with 1 if a limit is passed. The peers come from the environment in
$PEERS, which `make limits` sets up.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from batch import make_zoo
from harness import DOCTOR, PEERS, Command, made, race
from run import BARE
from static import MINILM, check, checker, fetch

EXPORTS = Path(__file__).parents[1] / "tests" / "exports" / "models"


class Row(NamedTuple):
    work: str
    against: str
    commands: Callable[[], tuple[Command, Command]]  # ours, and the yardstick
    time: float | None = None  # the limits; a row with none is only measured
    memory: float | None = None
    rounds: int = 3
    statuses: tuple[int, ...] = (0,)


def rows(scratch: Path, options: argparse.Namespace) -> dict[str, Row]:
    model = partial(made, scratch)

    def checked(kind: str, size: int) -> tuple[Command, Command]:
        return check(model(kind, size)), checker(model(kind, size))

    def concat() -> tuple[Command, Command]:
        return check(model("concat", 2000)), check(model("concat", 200))

    def batch() -> tuple[Command, Command]:
        seeds = sorted(options.zoo.glob("*.onnx"))
        zoo = make_zoo(seeds, scratch / "zoo", 2000, distinct=True)
        return check(zoo), [PEERS / "onnx-doctor", "check", zoo]

    def compared(kind: str, size: int, edit: str = "edited") -> tuple[Command, Command]:
        a, b = model(kind, size), model(kind, size, edit)
        return [DOCTOR, "diff", a, b, "--isolated", "--fail-on", "none"], check(a)

    def plain_run() -> tuple[Command, Command]:
        minilm = options.minilm or fetch(*MINILM, scratch / "minilm.onnx")
        ours = [DOCTOR, "run", minilm.absolute(), "--isolated", "--no-probes"]
        return ours, [sys.executable, "-c", BARE, minilm.absolute()]

    def late_nan() -> tuple[Command, Command]:
        faulty, sound = model("logarithm", 10**4, "edited"), model("logarithm", 10**4)
        return [DOCTOR, "run", faulty, "--isolated"], [DOCTOR, "run", sound, "--isolated"]

    def check_row(work: str, kind: str, size: int, *limits: float) -> Row:
        return Row(f"`check`, {work}", "onnx.checker", partial(checked, kind, size), *limits)

    def diff_row(work: str, kind: str, size: int) -> Row:
        return Row(f"`diff`, {work}", "`check` of one", partial(compared, kind, size), 3, 2.2)

    return {
        "chain": check_row("a chain of 100,000 nodes", "chain", 10**5, 1, 1),
        "blocks": check_row("100,000 nodes in residual blocks", "blocks", 10**5),
        "layers": check_row("100,000 nodes with weights and value_info", "layers", 10**5),
        "ensemble": check_row("trees of a million nodes", "ensemble", 10**6, 1, 1.5),
        "concat": Row("`check`, a Concat of 2,000 sizes", "one of 200", concat, 10),
        "batch": Row("`check`, 2,000 distinct models", "onnx-doctor", batch, 0.33, None, 1, (0, 1)),
        "diff-nodes": diff_row("100,000 nodes, 1 in 100 edited", "blocks", 10**5),
        "diff-renamed": Row(
            "`diff`, the same with every value renamed",
            "`check` of one",
            partial(compared, "blocks", 10**5, "renamed"),
        ),
        "diff-ensemble": diff_row("trees of a million nodes", "ensemble", 10**6),
        "diff-initializers": diff_row("50,000 initializers", "initializers", 50_000),
        "run": Row("`run --no-probes`, MiniLM", "a bare script", plain_run, 1.2, rounds=15),
        "nan": Row("`run`, a NaN late in 10,000 nodes", "no NaN", late_nan, 3, statuses=(0, 1)),
    }


def measure(row: Row) -> bool:
    """Prints its line. A single round is so long that it needs no warming."""
    commands = dict(zip(("ours", "theirs"), row.commands(), strict=True))
    ours, theirs = race(commands, row.rounds, row.statuses, int(row.rounds > 1)).values()
    ratios, limits = [a / b for a, b in zip(ours, theirs, strict=True)], (row.time, row.memory)
    verdicts = [ratio <= limit for ratio, limit in zip(ratios, limits, strict=True) if limit]
    cells = [row.work, str(ours), row.against, str(theirs), *(f"{r:.2f}×" for r in ratios)]
    cells.append(" and ".join(f"{limit:g}×" for limit in limits if limit))
    cells.append("" if not verdicts else "yes" if all(verdicts) else "NO")
    print(f"| {' | '.join(cells)} |", flush=True)
    return all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="only these; a wrong one lists them")
    parser.add_argument("--zoo", type=Path, default=EXPORTS, help="the models that `batch` copies")
    parser.add_argument("--minilm", type=Path, help="the model, so that it need not be fetched")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        known = rows(Path(scratch), options)
        if not known.keys() >= {*options.rows}:
            parser.error(f"the rows are {', '.join(known)}")
        print("| Work | onnxdoctor | Against | Its cost | Time | Memory | At most | Holds |")
        print("|---" * 8 + "|")
        held = [measure(known[name]) for name in options.rows or known]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
