"""A graph of a folder needs the result of another, which the folder does not have.

A decoder that takes `encoder_hidden_states` needs an encoder. A `decoder_with_past_model` needs a
decoder for the first step, to fill its cache.

## How to mend it

Put the missing file beside the others. If it is shipped apart on purpose, ignore this rule.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.layout import Part
from onnxdoctor.pipeline.member import Member


def check(member: Member) -> Iterator[Finding]:
    if not member.is_lead:
        return
    file, parts = member.file, {graph.part for graph in member.folder.graphs}
    if member.ends.encoded and not parts & {Part.ENCODER, Part.OTHER}:
        message = f"`{file.name}` takes `{member.ends.encoded}`, and the folder has no encoder"
        yield member.finding(
            MISSING_GRAPH, message, "add `encoder_model.onnx`", member.ends.encoded
        )
    if file.part is Part.LATER_STEPS and member.subject.roles.takes_one_token:
        message = f"`{file.name}` needs a cache, and the folder has no decoder for the first step"
        yield member.finding(MISSING_GRAPH, message, "add `decoder_model.onnx`")


MISSING_GRAPH = Rule(__name__, WARNING, check)
