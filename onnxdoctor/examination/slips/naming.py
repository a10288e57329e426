"""Adds the causes that the search for slips has found to a finding."""

from collections.abc import Sequence
from dataclasses import replace

from onnxdoctor.core.diagnostics import NoteKind, Related
from onnxdoctor.examination.slips.search import Cause
from onnxdoctor.model.findings import Finding

MAX_LISTED = 3


def with_causes(finding: Finding, causes: Sequence[Cause]) -> Finding:
    if len(causes) == 1:
        (cause,) = causes
        note = Related(f"the cause: {cause}, the outputs agree")
        return replace(
            finding.with_notes(note), help="; ".join(cause.cures), at=cause.node or finding.at
        )
    if causes:
        ways = "; or ".join(map(str, causes[:MAX_LISTED]))
        said = f"these inputs cannot tell several causes apart: the outputs agree {ways}"
        return replace(
            finding.with_notes(Related(said, kind=NoteKind.GUESS)), help="try other inputs"
        )
    return finding
