"""What `compare_torch` says about a model, beside its findings."""

from __future__ import annotations

from collections.abc import Iterator

from onnxdoctor.core.sections import (
    Row,
    Sentence,
    Table,
    Tone,
    badge,
    code,
    essential,
    notes,
    section,
)
from onnxdoctor.diff.pytorch.results import SizeTrial, TorchResult
from onnxdoctor.examination.outcomes import Match
from onnxdoctor.report.content import outputs, values
from onnxdoctor.report.content.batch import Part
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import plural

MAX_ROWS = 16
MAX_AXES = 4  # in one cell

_HEADER = ("varied", "sizes", "result", "largest error")
_TONES = {Match.MATCHES: Tone.GOOD, Match.DIFFERS: Tone.ERROR, Match.FAILS: Tone.ERROR}
_WORDS = {Match.UNUSABLE: "the module refuses", Match.FAILS: "the model fails"}


def describe(result: TorchResult, view: View) -> Part:
    if not result.trials:
        return Part()
    others = len(result.trials) - 1
    fed = f"the given ones, and {plural(others, 'other set')}" if others else "the given ones"
    trials = Table(_HEADER, [*_rows(result)], MAX_ROWS)
    sections = [section(f"Against `{result.source}`", trials, *notes(result.notes))]
    if view.is_full:
        sections.append(outputs.compared("On the given inputs", result.comparisons, view))
    grounds = [Sentence(f"`{result.source}`", "module"), essential("inputs", fed)]
    return Part([*grounds, *outputs.standards(result.comparisons.values())], sections=sections)


def _rows(result: TorchResult) -> Iterator[Row]:
    """The trials along one axis that had the same result share a row."""
    groups: dict[tuple[str, Match], list[SizeTrial]] = {}
    for trial in result.trials:
        groups.setdefault((trial.varied, trial.match), []).append(trial)
    for (varied, match), trials in groups.items():
        if varied in result.sizes:
            sizes = [*map(str, sorted(t.sizes.get(varied, result.sizes[varied]) for t in trials))]
        elif trials[0] is result.trials[0]:
            sizes = [f"{name} {size}" for name, size in result.sizes.items()][:MAX_AXES]
        else:
            every = ([*(result.sizes | t.sizes).values()][:MAX_AXES] for t in trials if t.sizes)
            sizes = ["×".join(map(str, shape)) for shape in every]
        errors = (trial.max_abs_error for trial in trials if trial.max_abs_error is not None)
        error = max(errors, default=None)
        yield (
            varied,
            code(", ".join(sizes)),
            badge(_WORDS.get(match, match), _TONES.get(match, Tone.PLAIN)),
            values.rounded(error),
        )
