"""The candidates that onnxslim and onnxruntime's transformer optimiser make."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from onnxdoctor.inference.axes import shape_in
from onnxdoctor.lint.patterns.fusions import ATTENTION, Pattern, patterns
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model
from onnxdoctor.repair.speed.candidate import Candidate
from onnxdoctor.repair.speed.libraries import Libraries

_ENCODERS, _DECODERS = ("bert", "bart", "clip", "t5"), ("gpt2", "bart", "t5")


def slimmed(libraries: Libraries, subject: Subject) -> Candidate:
    make = partial(libraries.apply, "slim", subject.model)
    return Candidate("onnxslim", "simplified it with onnxslim", make, "run onnxslim on the export")


def fused(libraries: Libraries, subject: Subject) -> Candidate:
    return Candidate(
        "onnxruntime's transformer optimiser",
        "fused its layers with onnxruntime's transformer optimiser",
        partial(fuse, libraries, subject),
        "run `onnxruntime.transformers.optimizer` on the export",
    )


def fuse(libraries: Libraries, subject: Subject) -> Model | None:
    """Runs onnxruntime's transformer optimiser, or returns None if there is nothing to fuse."""
    if not (found := [*patterns(subject.analysis)]):
        return None
    attentions = [pattern for pattern in found if pattern.kind == ATTENTION]
    heads, width = next((s for p in attentions for s in _sizes(subject, p)), (0, 0))
    kinds = _DECODERS if subject.roles.caches else _ENCODERS
    return libraries.apply(
        "fuse", subject.model, kinds if attentions else _ENCODERS[:1], heads, width
    )


def _sizes(subject: Subject, attention: Pattern) -> Iterator[tuple[int, int]]:
    """Yields the number of heads and the hidden size, if the shape of the queries shows them."""
    match shape_in(subject.analysis.visit(attention.nodes[0]).operands[0]):
        case (_, int(heads), _, int(size)):
            yield heads, heads * size
