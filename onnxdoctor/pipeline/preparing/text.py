"""From a text to its tokens."""

from __future__ import annotations

from typing import Any

from onnxdoctor.inference.axes import shape_in
from onnxdoctor.pipeline.ends import Ends
from onnxdoctor.pipeline.preparing.libraries import complaints_about
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.pipeline.settings_files import (
    CONFIG,
    GENAI,
    SENTENCE_CONFIG,
    TOKENIZER_CONFIG,
    SettingsFiles,
)
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.symbolic import upper

_POSITIONS = ("max_target_positions", "max_position_embeddings", "n_positions")


def token_limit(ends: Ends, settings: SettingsFiles, *, is_decoder: bool) -> int | None:
    """The most tokens that the graph takes, by its own nodes or by the settings."""
    subject = ends.subject
    length = shape_in(subject.roles.inputs.get(ends.tokens or ""))[-1:]
    is_by_step = is_decoder and bool(ends.caches)  # its input is then only of the new tokens
    proven = [upper(subject.analysis.knowledge.simplify(n)) for n in length if not is_by_step]
    if is_decoder:
        stated = [settings.of_decoder(*_POSITIONS), settings.find(GENAI, "model.context_length")]
    else:
        stated = [
            settings.find(CONFIG, *_POSITIONS[1:]),
            settings.find(SENTENCE_CONFIG, "max_seq_length"),
        ]
        # RoBERTa's table has two rows that no token gets, which only the tokenizer says.
        stated += [settings.find(TOKENIZER_CONFIG, "model_max_length")] if stated[0] else []
    limits = [*proven, *(setting.value for setting in stated if setting)]
    return min((n for n in limits if isinstance(n, int) and n > 0), default=None)


def add_text(prepared: Prepared, tokenizer: Any, limit: int | None) -> None:
    """For an encoder. A text that is too long is cut, with its special tokens kept."""
    with complaints_about(f"cannot tokenize `{prepared.sample.name}`"):
        tokens = tokenizer(prepared.sample.text)["input_ids"]
        if limit and len(tokens) > limit:
            prepared.cut = f"has {len(tokens):,} tokens, and the model takes {limit:,}"
            tokens = tokenizer(prepared.sample.text, truncation=True, max_length=limit)["input_ids"]
    _keep(prepared, tokens, tokenizer)


def add_prompt(prepared: Prepared, tokenizer: Any, limit: int | None) -> None:
    """For a decoder. A prompt that is too long is refused, since cutting it asks something else."""
    name, text = prepared.sample.name, prepared.sample.text
    if is_chat := bool(tokenizer.chat_template):
        with complaints_about("the folder's chat template cannot be applied"):
            turn = [{"role": "user", "content": text}]
            text = tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
    with complaints_about(f"cannot tokenize `{name}`"):
        tokens = tokenizer(text, add_special_tokens=not is_chat)["input_ids"]
        prepared.written = tokenizer(prepared.sample.text)["input_ids"] or tokens
    if limit and len(tokens) > limit:
        raise DoctorError(
            f"`{name}` has {len(tokens):,} tokens, and the model takes {limit:,}; shorten it"
        )
    _keep(prepared, tokens, tokenizer)


def _keep(prepared: Prepared, tokens: list[int], tokenizer: Any) -> None:
    if not tokens:
        raise DoctorError(f"the tokenizer makes no token of `{prepared.sample.name}`")
    prepared.tokens, prepared.padding = tokens, tokenizer.pad_token_id or 0
