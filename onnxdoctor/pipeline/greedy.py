"""Chooses each next token, within what the folder's generation settings allow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.decoding import Decoding
from onnxdoctor.pipeline.preparing.text import token_limit
from onnxdoctor.pipeline.prompts import prompt_of
from onnxdoctor.pipeline.settings_files import Setting, SettingsFiles
from onnxdoctor.runtime.options import DEFAULT_NEW_TOKENS


def generate(decoding: Decoding) -> tuple[list[int], bool]:
    """The new tokens, and whether a stop token ended them. That one is left out."""
    pipeline, prompt = decoding.pipeline, prompt_of(decoding)
    most = pipeline.max_new_tokens or DEFAULT_NEW_TOKENS
    if limit := token_limit(pipeline.main.ends, pipeline.settings, is_decoder=True):
        most = min(most, limit - len(prompt) + 1)  # the last token is never fed
    choice, new = _Choice(pipeline.settings, len(prompt)), list[int]()
    while len(new) < most:
        # Some models must end with a stop token, which then takes the last place.
        if choice.must_stop and len(new) == most - 1:
            break
        token = choice.after(decoding.feed(new[-1:] or prompt), [*prompt, *new])
        if token in choice.stops:
            return new, True
        new.append(token)
    return new, False


class _Choice:
    """The settings that transformers applies in greedy search too, so that the text is the same."""

    def __init__(self, settings: SettingsFiles, prompt_length: int) -> None:
        def ids(key: str) -> list[int]:
            found = settings.of_generation(key, (int, list))
            return found.ids if found else []

        self._prompt_length = prompt_length
        self.stops, self.must_stop = ids("eos_token_id"), bool(ids("forced_eos_token_id"))
        self._first = ids("forced_bos_token_id")
        self._never, self._never_first = ids("suppress_tokens"), ids("begin_suppress_tokens")
        self._least = max(
            [0, *ids("min_length"), *(prompt_length + n for n in ids("min_new_tokens"))]
        )
        self._ngram = max([0, *ids("no_repeat_ngram_size")])
        penalty = settings.of_generation("repetition_penalty", (int, float))
        self._penalty = penalty.value if penalty and penalty.value > 0 else 1
        words = settings.of_generation("bad_words_ids", list)
        self._words = [Setting("", "", word).ids for word in (words.value if words else ())]

    def after(self, scores: Array, tokens: Sequence[int]) -> int:
        if self._first and len(tokens) == 1:
            return self._first[0]
        seen = [token for token in {*tokens} if token < len(scores)]
        scores[seen] *= np.where(scores[seen] < 0, self._penalty, 1 / self._penalty)
        scores[[token for token in self._banned([*tokens]) if 0 <= token < len(scores)]] = -np.inf
        return int(scores.argmax())

    def _banned(self, tokens: list[int]) -> Iterator[int]:
        yield from self._never
        if len(tokens) == self._prompt_length + bool(self._first and self._prompt_length == 1):
            yield from self._never_first
        if len(tokens) < self._least:
            yield from self.stops
        size = self._ngram
        earlier = (tokens[at : at + size] for at in range(len(tokens) - size + 1) if size)
        words = (
            word for word in self._words if word and not (len(word) == 1 and word[0] in self.stops)
        )
        for *start, last in (*earlier, *words):
            if start == tokens[len(tokens) - len(start) :]:
                yield last
