"""The report of `reduce`."""

from __future__ import annotations

import shlex

from onnxdoctor.core.sections import Listing, Sentence, Tone, essential, notes, section
from onnxdoctor.reduce.results import ReduceResult
from onnxdoctor.report.content.findings import finding_groups
from onnxdoctor.report.document import Chapter, Report
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable
from onnxdoctor.support.wording import plural


def describe(result: ReduceResult, view: View) -> Report:
    if (reduction := result.reduction) is None:
        findings = Chapter(finding_groups(result, view, with_path=True))
        verdict = "Not reduced, so nothing was written."
        return Report(result.path, verdict, Tone.ERROR, chapters=[findings])
    fault, (before, after) = reduction.fault, reduction.nodes
    grounds = [
        essential("fault", f"{fault.rule}: {fault.message}" if fault.rule else fault.message)
    ]
    if fault.location and fault.location.trail:
        grounds.append(essential("at", " › ".join(fault.location.trail)))
    command = " ".join(map(_quoted, reduction.command))
    grounds += [
        *notes(reduction.notes),
        essential("wrote", " and ".join(filter(None, (reduction.model, reduction.inputs)))),
        Sentence(command, "reproduce", is_essential=True, is_command=True),
    ]
    trials = plural(reduction.trials, "trial")
    verdict = f"{result.path}: {plural(before, 'node')} → {after:,}, in {trials}."
    listing = section("The reduced model", Listing(reduction.text or ""))
    return Report(result.path, verdict, Tone.GOOD, grounds, overview=[listing])


def _quoted(word: str) -> str:
    """Quotes a word for a shell. Control characters become escapes that the shell reads back."""
    if printable(word) == word:
        return shlex.quote(word)
    content = word.encode(errors="surrogateescape")
    escaped = (chr(b) if chr(b).isalnum() and b < 128 else f"\\x{b:02x}" for b in content)
    return f"$'{''.join(escaped)}'"
