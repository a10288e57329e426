"""What one graph of a folder gives does not fit the input that takes it.

The encoder's result goes to the decoder, and each `present` of a decoder goes to a `past` of the
next step. If their element types or their fixed sizes differ, or a `past` has no `present`, each
file may be valid and the model still cannot generate. Usually the files come from two exports,
such as an encoder of Whisper-base beside a decoder of Whisper-tiny.

## How to mend it

Export all the graphs again, from one checkpoint and into an empty folder.
"""

from __future__ import annotations

from collections.abc import Iterator

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.core.valuetypes import TensorType, ValueType, clash
from onnxdoctor.inference.roles import names
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.types import declared_types
from onnxdoctor.pipeline.layout import GraphFile, Part
from onnxdoctor.pipeline.member import Member
from onnxdoctor.support.wording import quoted

_AGAIN = "export both files from one checkpoint"


def check(member: Member) -> Iterator[Finding]:
    folder, file = member.folder, member.file
    if file.part is Part.ENCODER:
        yield from _against_decoder(member, member.decoder)
    elif file.part is not Part.OTHER:
        yield from _against_past(member, file, member.subject.model)
    if file.part is Part.DECODER:
        later = folder.partner(file, Part.LATER_STEPS)
        if later and later.variant == file.variant and (model := member.other(later)):
            yield from _against_past(member, later, model)


def _against_decoder(member: Member, decoder: GraphFile | None) -> Iterator[Finding]:
    model, outputs = member.other(decoder), member.ends.outputs
    if decoder is None or model is None:
        return
    for name, wanted in declared_types(model.main, "input").items():
        output = names.encoder_output_for(name, outputs) if names.ENCODED.search(name) else None
        aspect = clash(outputs[output], wanted) if output else None
        # A caller who mixes variants converts between their element types.
        if output and aspect and (aspect != "dtype" or decoder.variant == member.file.variant):
            finding = _misfit(member, output, decoder, name, wanted)
            width = member.settings.of_decoder("d_model", "hidden_size")
            yield finding.with_notes(Related(str(width))) if width else finding


def _against_past(member: Member, taker: GraphFile, model: Model) -> Iterator[Finding]:
    inputs, outputs = declared_types(model.main, "input"), member.ends.outputs
    sources = {
        past: name
        for name in filter(names.PRESENT.search, outputs)
        for past in names.inputs_fed_from(name)
        if past in inputs
    }
    # A later step keeps the keys and values of cross-attention that the first one gave.
    is_own = taker == member.file
    lacking = [
        name
        for name in filter(names.PAST.search, inputs)
        if name not in sources
        and len(getattr(inputs[name], "shape", None) or ()) >= 3
        and not (is_own and names.CROSS_ATTENTION.search(name))
    ]
    unfit = [past for past, name in sources.items() if _cannot_take(inputs[past], outputs[name])]
    if unfit:
        finding = _misfit(member, sources[unfit[0]], taker, unfit[0], inputs[unfit[0]])
        others = Related(f"the same holds for {quoted(unfit[1:])}")
        yield finding.with_notes(others) if unfit[1:] else finding
    elif lacking and sources:
        message = (
            f"`{taker.name}` takes {quoted(lacking)}, and `{member.file.name}` gives no "
            f"`present` for {'them' if lacking[1:] else 'it'}"
        )
        cure = "export it again with every `present` among its outputs" if is_own else _AGAIN
        yield member.finding(GRAPH_MISFIT, message, cure)


def _cannot_take(past: ValueType | None, present: TensorType) -> bool:
    """A cache of a fixed length may give only its new entries, so its sizes prove nothing."""
    aspect = clash(present, past) if present.dtype else None
    is_fixed = all(isinstance(size, int) for size in (getattr(past, "shape", None) or ())[1:])
    return bool(aspect) and not (aspect == "shape" and is_fixed)


def _misfit(
    member: Member, output: str, taker: GraphFile, name: str, wanted: ValueType | None
) -> Finding:
    message = (
        f"`{member.file.name}` gives `{output}` as {member.ends.outputs[output]}, but "
        f"`{taker.name}` takes it, in `{name}`, as {wanted}"
    )
    cure = "give the two the same type" if taker == member.file else _AGAIN
    return member.finding(GRAPH_MISFIT, message, cure, output)


GRAPH_MISFIT = Rule(__name__, ERROR, check)
