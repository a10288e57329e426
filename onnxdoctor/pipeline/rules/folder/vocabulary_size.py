"""The tokenizer or the settings have another vocabulary than the graph.

A tokenizer with more tokens than the graph has embeddings gives ids that fail the run, so that is
an error. One with far fewer, or a `vocab_size` that the graph does not have, is probably another
model's. A graph's table may be padded to a round size.

## How to mend it

Take the tokenizer and the settings from the checkpoint that the graph was exported from. If tokens
were added for fine-tuning, resize the embeddings before the export.
"""

from collections.abc import Iterator
from dataclasses import replace

from onnxdoctor.core.rule import ERROR, WARNING, Rule
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.member import Member
from onnxdoctor.pipeline.settings_files import (
    CONFIG,
    GENAI,
    Setting,
)
from onnxdoctor.support.wording import plural

MAX_PADDING = 128  # rows
LEAST_SHARE = 0.75  # of the embeddings that a tokenizer is expected to use


def check(member: Member) -> Iterator[Finding]:
    if not member.is_lead:
        return
    ends, settings = member.ends, member.settings
    rows = ends.token_rows
    scores_tokens = member.leads_generation or "ForCTC" in settings.architecture
    sizes = [size for size in (ends.classes if scores_tokens else None, rows) if size]
    if not sizes:
        return
    has = f"`{member.file.name}` has {plural(sizes[0], 'token')}"
    stated = (
        settings.of_decoder("decoder_vocab_size", "tgt_vocab_size", "vocab_size"),
        settings.find(GENAI, "model.vocab_size"),
    )
    for setting in filter(None, stated):
        if not any(size == setting.value or _is_padded(setting.value, size) for size in sizes):
            yield member.finding(VOCABULARY_SIZE, f"{setting}, but {has}", _cure(setting))
    # With two vocabularies, the one tokenizer.json need not be the decoder's.
    is_split = settings.find(CONFIG, "encoder.vocab_size", "src_vocab_size")
    if rows and not is_split and (known := member.vocabulary.ordinary):
        message = (
            f"{known.place} has {plural(known.value, 'token')}, but `{member.file.name}` has "
            f"embeddings for {rows:,}"
        )
        finding = member.finding(VOCABULARY_SIZE, message, _cure(known), ends.tokens)
        if known.value > rows:
            yield replace(finding, severity=ERROR)
        elif known.value + len(member.vocabulary.added) < LEAST_SHARE * rows:
            yield finding


def _is_padded(stated: int, size: int) -> bool:
    return size % 8 == 0 and 0 < size - stated < min(MAX_PADDING, size / 100)


def _cure(setting: Setting) -> str:
    return f"take `{setting.file}` from the checkpoint that the graph was exported from"


VOCABULARY_SIZE = Rule(__name__, WARNING, check)
