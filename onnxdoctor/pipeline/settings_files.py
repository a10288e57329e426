"""The JSON files beside an export's graphs. Each value comes with its file and its key."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from onnxdoctor.support.text import decode
from onnxdoctor.support.wording import clipped

CONFIG = "config.json"
GENERATION = "generation_config.json"
GENAI = "genai_config.json"
PREPROCESSOR = "preprocessor_config.json"
PROCESSOR = "processor_config.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
TOKENIZER = "tokenizer.json"
MODULES = "modules.json"
SENTENCE_CONFIG = "sentence_bert_config.json"

SMALL_FILES = (CONFIG, GENERATION, GENAI, PREPROCESSOR, PROCESSOR, TOKENIZER_CONFIG, MODULES)
MAX_SHOWN = 60  # characters of a value in a message

# Other programs use these two names as well, so a word in the file must show whose it is.
_MARKS = {
    CONFIG: ('"model_type"', '"architectures"', '"transformers_version"', '"id2label"'),
    MODULES: ("sentence_transformers",),
}
_DECODER_SECTIONS = ("decoder.", "text_config.", "")  # where a composite config.json nests it


class Setting(NamedTuple):
    file: str
    key: str
    value: Any

    def __str__(self) -> str:
        shown = clipped(json.dumps(self.value, ensure_ascii=False), MAX_SHOWN)
        return f"{self.place} is {shown}"

    @property
    def place(self) -> str:
        return f"`{self.key}` in `{self.file}`"

    @property
    def ids(self) -> list[int]:
        """For a setting that holds one token's id or a list of them."""
        items = self.value if isinstance(self.value, list) else [self.value]
        return [item for item in items if type(item) is int]


class SettingsFiles:
    """A file that is missing or unreadable has no settings. `faults` says why it is unreadable."""

    def __init__(self, places: Sequence[str]) -> None:
        self.places = places  # the folders that a file is looked for in
        self.faults: dict[str, str] = {}
        self.consulted: set[str] = set()  # paths
        self._contents: dict[str, Any] = {}

    def path(self, file: str) -> str | None:
        found = next(filter(os.path.isfile, (os.path.join(p, file) for p in self.places)), None)
        self.consulted.update(filter(None, [found]))
        return found

    def text(self, file: str) -> str | None:
        try:
            return decode(Path(path).read_bytes()) if (path := self.path(file)) else None
        except OSError as error:
            self.faults[file] = error.strerror or str(error)
        except UnicodeDecodeError:
            self.faults[file] = "it is not text in UTF-8"
        return None

    @property
    def describe_a_model(self) -> bool:
        return any(
            self.path(file)
            and (file not in _MARKS or any(w in (self.text(file) or "") for w in _MARKS[file]))
            for file in (*SMALL_FILES, TOKENIZER)
        )

    def content(self, file: str) -> Any:
        if file not in self._contents:
            text, self._contents[file] = self.text(file), None
            try:
                self._contents[file] = None if text is None else json.loads(text)
            except (ValueError, RecursionError) as error:
                self.faults[file] = why_not_json(text or "", error)
        return self._contents[file]

    def find(self, file: str, *keys: str, kind: type | tuple[type, ...] = int) -> Setting | None:
        """The first of these keys that has a value of this kind. A dot goes into a section."""
        kinds = kind if isinstance(kind, tuple) else (kind,)
        for key in keys:
            with suppress(KeyError, TypeError):
                value = self.content(file)
                for step in key.split("."):
                    value = value[step]
                if type(value) in kinds:
                    return Setting(file, key, value)
        return None

    def value(self, file: str, *keys: str, kind: type | tuple[type, ...] = int) -> Any:
        found = self.find(file, *keys, kind=kind)
        return found and found.value

    def of_decoder(self, *keys: str, kind: type | tuple[type, ...] = int) -> Setting | None:
        """From config.json, where a model of two halves may have a section for its decoder."""
        nested = (section + key for section in _DECODER_SECTIONS for key in keys)
        return self.find(CONFIG, *nested, kind=kind)

    def of_generation(self, key: str, kind: type | tuple[type, ...] = int) -> Setting | None:
        """The value that generating goes by: onnxruntime-genai reads only its own file."""
        if self.path(GENAI):
            return self.find(GENAI, f"model.{key}", f"search.{key}", kind=kind)
        own = self.find(GENERATION, key, kind=kind)
        if own or (self.path(GENERATION) and not key.endswith(("start_token_id", "bos_token_id"))):
            return own
        return self.find(CONFIG, key, kind=kind) or self.of_decoder(key, kind=kind)

    def of_preprocessor(self, *keys: str, kind: type | tuple[type, ...] = int) -> Setting | None:
        """transformers 5 nests these in processor_config.json; earlier releases have a file."""
        nested = (f"{s}.{key}" for s in ("image_processor", "feature_extractor") for key in keys)
        return self.find(PROCESSOR, *nested, kind=kind) or self.find(PREPROCESSOR, *keys, kind=kind)

    @property
    def architecture(self) -> str:
        """The class that the checkpoint was saved from, as in `BertForMaskedLM`."""
        return " ".join(map(str, self.value(CONFIG, "architectures", kind=list) or ()))

    @property
    def labels(self) -> dict[int, str]:
        table = self.value(CONFIG, "id2label", kind=dict) or {}
        return {int(key): str(label) for key, label in table.items() if key.isdecimal()}


def why_not_json(text: str, error: Exception | str) -> str:
    if text.startswith("version https://git-lfs"):
        return "it is a Git LFS pointer, which `git lfs pull` replaces with the file"
    return f"it is not JSON ({error})" if text.strip() else "it is empty"
