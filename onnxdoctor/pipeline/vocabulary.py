"""What a folder's tokenizer files say of its tokens, without loading the tokenizer."""

import json
import re
from contextlib import suppress
from functools import cached_property

from onnxdoctor.pipeline.settings_files import (
    TOKENIZER,
    TOKENIZER_CONFIG,
    Setting,
    SettingsFiles,
    why_not_json,
)

# tokenizers writes the vocabulary in the order of its ids, before the merges or last of all.
_MERGES = re.compile(r'"merges"\s*:\s*\[')
_LAST_IDS = re.compile(r'":\s*(\d{1,9}),\s*"(?:[^"\\]|\\.)*":\s*(\d{1,9})\s*\}')
_ADDED = re.compile(r'"added_tokens"\s*:\s*')
_TAIL = 400  # characters


class Vocabulary:
    """Reads only the ends of tokenizer.json: parsing all of it can take longer than `check`."""

    def __init__(self, settings: SettingsFiles) -> None:
        self._settings = settings
        text = settings.text(TOKENIZER)
        if text is not None and text[:_TAIL].lstrip()[:1] + text[-_TAIL:].rstrip()[-1:] != "{}":
            settings.faults[TOKENIZER] = why_not_json(text, "it has no closing brace")
        self._text = text or ""

    @cached_property
    def ordinary(self) -> Setting | None:
        """How many tokens it has besides the added ones. None where the file does not show it."""
        merges = _MERGES.search(self._text)
        end = merges.start() if merges else len(self._text)
        last = _LAST_IDS.search(self._text[max(end - _TAIL, 0) : end])
        if last and int(last[2]) == int(last[1]) + 1:  # another program may have sorted them anew
            return Setting(TOKENIZER, "model.vocab", int(last[2]) + 1)
        return None

    @cached_property
    def added(self) -> dict[str, int]:
        """The id of each added token, by its text."""
        listed = self._settings.value(TOKENIZER_CONFIG, "added_tokens_decoder", kind=dict) or {}
        found: dict[str, int] = {}
        with suppress(KeyError, TypeError, ValueError):
            found |= {token["content"]: int(number) for number, token in listed.items()}
        with suppress(KeyError, TypeError, ValueError):
            if start := _ADDED.search(self._text):
                tokens, _ = json.JSONDecoder().raw_decode(self._text, start.end())
                found |= {token["content"]: int(token["id"]) for token in tokens}
        return found

    def special(self, key: str) -> tuple[Setting, int] | None:
        """A token that tokenizer_config.json names by its text, such as `eos_token`, and its id."""
        named = self._settings.find(TOKENIZER_CONFIG, key, f"{key}.content", kind=str)
        return (named, self.added[named.value]) if named and named.value in self.added else None

    def describe(self, token: int) -> str:
        text = next((text for text, number in self.added.items() if number == token), None)
        return f"{token} (`{text}`)" if text else str(token)
