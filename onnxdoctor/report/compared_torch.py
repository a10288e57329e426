"""What `compare_torch` shows at a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rich.text import Text

from onnxdoctor.diff.pytorch.results import SizeTrial, TorchResult
from onnxdoctor.report import terminal
from onnxdoctor.report.run import match_colour
from onnxdoctor.report.screen import Cell, Screen, abridged, styled
from onnxdoctor.report.view import View
from onnxdoctor.runtime.result import Match
from onnxdoctor.runtime.summary import show as number

MAX_ROWS = 16
_WORDS = {Match.UNUSABLE: "the module refuses", Match.FAILS: "the model fails"}


def render(results: Iterable[TorchResult], view: View) -> Iterator[str]:
    return terminal.render(results, view, _show)


def _show(screen: Screen, result: TorchResult) -> None:
    if not result.trials:
        return
    screen.paragraph(
        Text.assemble(styled(result.path, "bold"), styled(f" against `{result.source}`"))
    )
    screen.line()
    groups: dict[tuple[str, Match], list[SizeTrial]] = {}
    for trial in result.trials:
        groups.setdefault((trial.varied, trial.match), []).append(trial)
    rows = [_row(trials, result) for trials in groups.values()]
    screen.table(("varied", "sizes", "result", "largest error"), abridged(rows, MAX_ROWS))
    screen.line()
    for note in result.notes:
        screen.paragraph(note, Text("  note: ", "bold"))
    if result.notes:
        screen.line()


def _row(trials: list[SizeTrial], result: TorchResult) -> list[Cell]:
    varied, _, match, _ = trials[0]
    if varied in result.sizes:
        sizes = ", ".join(
            map(str, sorted(trial.sizes.get(varied, result.sizes[varied]) for trial in trials))
        )
    elif trials[0].sizes:
        sizes = ", ".join("×".join(map(str, [*trial.sizes.values()][:4])) for trial in trials)
    elif trials[0] is result.trials[0]:
        sizes = ", ".join(f"{name} {size}" for name, size in [*result.sizes.items()][:4])
    else:
        sizes = ""
    errors = [trial.max_abs_error for trial in trials if trial.max_abs_error is not None]
    words = Text(_WORDS.get(match, match), "" if match is Match.UNUSABLE else match_colour(match))
    return [varied, sizes, words, number(max(errors), 3) if errors else ""]
