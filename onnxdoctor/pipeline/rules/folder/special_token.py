"""A special token in the settings is beyond the vocabulary, or differs between two files.

A stop token beyond the logits is never generated, so the model never stops there. A start token
beyond the embeddings fails the first step, which makes it an error.

## How to mend it

Take the token's id from the tokenizer that the model was trained with.
"""

from collections.abc import Iterator
from dataclasses import replace

from onnxdoctor.core.rule import ERROR, WARNING, Rule
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.member import Member
from onnxdoctor.pipeline.settings_files import (
    CONFIG,
)

_START = "decoder_start_token_id"
_EFFECTS = {
    _START: "the first step fails",
    "forced_bos_token_id": "it cannot be generated",
    "eos_token_id": "generation never stops there",
    "pad_token_id": "a padded batch fails",
}


def check(member: Member) -> Iterator[Finding]:
    if not member.leads_generation or not (count := member.ends.classes):
        return
    settings, count = member.settings, max(count, member.ends.token_rows or 0)
    has = f"`{member.file.name}` has only the tokens 0 to {count - 1}"
    for key, effect in _EFFECTS.items():
        stated = settings.of_generation(key, (int, list))
        is_used = key != _START or member.ends.encoded
        # A negative id is how some files say that there is no such token.
        if stated and is_used and max(stated.ids, default=0) >= count:
            cure = f"set it to the id that the tokenizer has for that token; as it is, {effect}"
            finding = member.finding(
                SPECIAL_TOKEN, f"{stated}, but {has}", cure, member.ends.logits
            )
            yield replace(finding, severity=ERROR) if key == _START else finding
    ours, theirs = settings.of_generation(_START), settings.find(CONFIG, _START)
    if ours and theirs and member.ends.encoded and theirs.value != ours.value < count:
        cure = "make both the token that the decoder was trained to start from"
        yield member.finding(SPECIAL_TOKEN, f"{ours}, but {theirs}", cure)


SPECIAL_TOKEN = Rule(__name__, WARNING, check)
