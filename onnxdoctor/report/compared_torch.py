"""What `compare_torch` shows at a terminal, and on a page."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rich.text import Text

from onnxdoctor.diff.pytorch.results import SizeTrial, TorchResult
from onnxdoctor.examination.result import Match
from onnxdoctor.report import terminal
from onnxdoctor.report.screen import Cell, Screen, abridged, styled
from onnxdoctor.report.tally import Tally
from onnxdoctor.report.view import View
from onnxdoctor.runtime.summary import show as number

MAX_ROWS = 16
MAX_AXES = 4  # in one cell
_HEADER = ("varied", "sizes", "result", "largest error")
_COLOURS = {Match.MATCHES: "green", Match.DIFFERS: "red", Match.FAILS: "red"}
_TONES = {Match.MATCHES: "good", Match.DIFFERS: "error", Match.FAILS: "error"}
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
    rows: list[list[Cell]] = [
        [varied, sizes, Text(_WORDS.get(match, match), _COLOURS.get(match, "")), error]
        for varied, sizes, match, error in _rows(result)
    ]
    screen.table(_HEADER, abridged(rows, MAX_ROWS))
    screen.line()
    for note in result.notes:
        screen.paragraph(note, Text("  note: ", "bold"))
    if result.notes:
        screen.line()


def page(results: Iterable[TorchResult], view: View) -> Iterator[str]:
    from onnxdoctor.report.html.content import Chapter, Datum, Page, Panel, literal
    from onnxdoctor.report.html.findings import facts, finding_groups, standing
    from onnxdoctor.report.html.outputs import compared
    from onnxdoctor.report.html.page import write

    (result,), tally = results, Tally()
    tally.add(result)
    rows = [
        (varied, literal(sizes), Datum(_WORDS.get(match, match), _TONES.get(match, "plain")), error)
        for varied, sizes, match, error in _rows(result)
    ]
    tried = Panel(f"Against {result.source}", _HEADER, rows, result.notes, is_wide=True)
    chapter = Chapter(finding_groups(result), [compared("On the given inputs", result.comparisons)])
    tone, about = standing(result).style, facts(result.portrait)
    yield write(Page(result.path, tally.sentences(), tone, (), about, [tried], [chapter]), view)


def _rows(result: TorchResult) -> Iterator[tuple[str, str, Match, str]]:
    """One for all that came to the same along an axis."""
    groups: dict[tuple[str, Match], list[SizeTrial]] = {}
    for trial in result.trials:
        groups.setdefault((trial.varied, trial.match), []).append(trial)
    for (varied, match), trials in groups.items():
        if varied in result.sizes:
            sizes = map(str, sorted(t.sizes.get(varied, result.sizes[varied]) for t in trials))
            words = [*sizes]
        elif trials[0] is result.trials[0]:
            words = [f"{name} {size}" for name, size in result.sizes.items()][:MAX_AXES]
        else:
            every = ([*(result.sizes | t.sizes).values()][:MAX_AXES] for t in trials if t.sizes)
            words = ["×".join(map(str, shape)) for shape in every]
        errors = [trial.max_abs_error for trial in trials if trial.max_abs_error is not None]
        yield varied, ", ".join(words), match, number(max(errors), 3) if errors else ""
