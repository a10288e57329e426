"""Chooses each next token, within what the folder's generation settings allow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.decoding import Decoding
from onnxdoctor.pipeline.preparing.text import token_limit
from onnxdoctor.pipeline.prompts import prompt_of
from onnxdoctor.pipeline.settings_files import Setting, SettingsFiles
from onnxdoctor.runtime.options import DEFAULT_NEW_TOKENS


class Generation:
    """Gives the new tokens one by one. A stop token ends them, and is left out."""

    def __init__(self, decoding: Decoding, usual: int = DEFAULT_NEW_TOKENS) -> None:
        """It goes on from what has been fed, if anything has.

        `usual` is the most tokens, where the user has set no limit.
        """
        self._decoding, self._usual = decoding, usual
        self.prompt, self.new = [*decoding.tokens] or prompt_of(decoding), list[int]()
        self.is_finished = False  # by a stop token

    def __iter__(self) -> Iterator[int]:
        pipeline, prompt, new = self._decoding.pipeline, self.prompt, self.new
        most = pipeline.max_new_tokens or self._usual
        if limit := token_limit(pipeline.main.ends, pipeline.settings, is_decoder=True):
            most = min(most, limit - len(prompt) + 1)  # the last token is never fed
        choice = _Choice(pipeline.settings, len(prompt))
        # Some models must end with a stop token, which then takes the last place.
        while len(new) < most - choice.must_stop:
            unfed = [*prompt, *new][len(self._decoding.tokens) :]
            token = choice.after(self._decoding.feed(unfed), [*prompt, *new])
            if token in choice.stops:
                self.is_finished = True
                return
            new.append(token)
            yield token

    def to_its_end(self) -> Self:
        _ = [*self]
        return self

    @property
    def text(self) -> str:
        tokenizer = self._decoding.pipeline.preparer.processors.tokenizer
        return str(tokenizer.decode(self.new, skip_special_tokens=True))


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
