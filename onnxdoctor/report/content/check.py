"""What `check` says about a model, beside its findings."""

from __future__ import annotations

from onnxdoctor.core.diagnostics import Diagnostic, place
from onnxdoctor.core.results import CheckResult
from onnxdoctor.core.sections import Listing, Sentence, Tone, section
from onnxdoctor.report.content.batch import Part
from onnxdoctor.report.document import Card
from onnxdoctor.report.grouping import grouped
from onnxdoctor.report.view import View


def describe(result: CheckResult, _view: View) -> Part:
    def fix(first: Diagnostic, *others: Diagnostic) -> Card:
        verb, tone = ("fixed", Tone.GOOD) if result.diff is None else ("would fix", Tone.PLAIN)
        more = f", and {len(others):,} more" if others else ""
        return Card(
            verb, tone, first.message + more, place(result.path, first.location), rule=first.rule
        )

    tables = ", and what is known of each target" if result.targets else ""
    return Part(
        grounds=[Sentence(f"the stored graph{tables}; nothing was run", "basis")],
        next_step="`onnxdoctor run` finds the faults that only a run shows",
        cards=[fix(*group) for group in grouped(result.fixed)],
        sections=[section("What --fix would change", Listing(result.diff or "", is_patch=True))],
        all_clear="Nothing was run: `onnxdoctor run` does that.",
    )
