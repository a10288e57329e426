"""Two graphs of a folder that should hold the same weights hold different ones.

An export into a folder that was not empty can leave a file from an earlier checkpoint. Every shape
still fits, so nothing fails: the first token is right, and the later ones are nonsense.

The decoders of one variant are compared with each other, a variant with the plain files, and an
encoder's token embeddings with the decoder's where the two share them. A few elements of each
weight in floats are read. Quantised weights are not compared, and since a quantiser may adjust
some of the others, two variants must differ in more than half.

`diff` with a checkpoint reports this as an error, for a weight that is not the checkpoint's.

## How to mend it

Export all the graphs again, into an empty folder, and make the variants from those.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.roles import names
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.types import declared_types
from onnxdoctor.pipeline.fingerprints import fingerprints, without_twin
from onnxdoctor.pipeline.layout import GraphFile, Part
from onnxdoctor.pipeline.member import Member
from onnxdoctor.pipeline.settings_files import (
    CONFIG,
)

_CURE = "one of the two is left from another checkpoint: export both again, into an empty folder"
_UNSHARED = ("tie_word_embeddings", "share_encoder_decoder_embeddings")


def check(member: Member) -> Iterator[Finding]:
    if member.file.part is Part.OTHER:
        return
    original = _original(member)
    if original and (model := member.other(original)):
        evidence = _other_sizes(member, model) or _other_weights(member, original, model)
        if evidence:
            message = f"`{member.file.name}` does not have the weights of `{original.name}`"
            yield member.finding(STALE_GRAPH, f"{message}: {evidence}", _CURE)
    elif member.file.part is Part.ENCODER:
        yield from _other_embeddings(member)


def _original(member: Member) -> GraphFile | None:
    """The file that it is compared with: a decoder of its variant, or else of the first one."""
    file, first = member.file, member.folder.variants[0]
    halves = (Part.DECODER, Part.MERGED, Part.LATER_STEPS)
    parts = halves if file.part in halves else (file.part,)
    alike = [graph for graph in member.folder.graphs if graph.part in parts]
    for variant in (file.variant, first):
        found = (graph for graph in alike if graph.variant == variant)
        if (head := min(found, key=lambda g: parts.index(g.part), default=file)) != file:
            return head
    return None


def _other_sizes(member: Member, model: Model) -> str | None:
    """For a decoder of later steps, `graph-misfit` says this."""
    if member.file.part is Part.LATER_STEPS:
        return None
    for name, theirs in declared_types(model.main, "output").items():
        ours, shape = member.ends.shape(name), getattr(theirs, "shape", None) or ()
        widths = {size for size in (*ours[-1:], *shape[-1:]) if isinstance(size, int)}
        if len(widths) == 2 and name in member.ends.outputs and names.OF_FIXED_WIDTH.search(name):
            return f"it gives `{name}` as {member.ends.outputs[name]}, and the other as {theirs}"
    return None


def _other_weights(member: Member, original: GraphFile, model: Model) -> str | None:
    ours = [*fingerprints(member.subject.model)]
    theirs = [*fingerprints(model)]
    if is_variant := original.variant != member.file.variant:  # its norms may have been rescaled
        ours = [weight for weight in ours if weight.is_matrix or weight.name.endswith("bias")]
    lone, compared = without_twin(ours, theirs)
    # Where only one side has a weight left over, the other simply does not need it.
    contested = {weight.kind for weight in without_twin(theirs, ours)[0]}
    lone = [weight for weight in lone if weight.kind in contested]
    if len(lone) <= (compared / 2 if is_variant else 0):
        return None
    return f"{len(lone):,} of the {compared:,} that were compared differ, such as `{lone[0].name}`"


def _other_embeddings(member: Member) -> Iterator[Finding]:
    settings, table = member.settings, member.ends.token_table
    is_shared = (
        settings.value(CONFIG, "is_encoder_decoder", kind=bool)
        and not settings.find(CONFIG, "encoder", "src_vocab_size", kind=(dict, int))
        and all(settings.value(CONFIG, key, kind=bool) is not False for key in _UNSHARED)
    )
    decoder = member.decoder
    if not (is_shared and table and decoder and (model := member.other(decoder))):
        return
    ours = [weight for weight in fingerprints(member.subject.model) if weight.name == table.name]
    if ours and without_twin(ours, fingerprints(model))[0]:
        message = (
            f"`{member.file.name}` and `{decoder.name}` should share the weight `{table.name}`, "
            "and hold different ones"
        )
        yield member.finding(STALE_GRAPH, message, _CURE)


STALE_GRAPH = Rule(__name__, WARNING, check)
