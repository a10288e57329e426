"""The packages of the extra `tasks`, and the processors that they load from a folder."""

from __future__ import annotations

import os
import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from onnxdoctor.pipeline.settings_files import (
    CONFIG,
    PREPROCESSOR,
    PROCESSOR,
    TOKENIZER,
    SettingsFiles,
)
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.files import scratch_folder
from onnxdoctor.support.wording import clipped

MAX_QUOTED = 300  # characters of a library's complaint
_OF_TOKENIZER = re.compile(
    r"(tokenizer|tokenizer_config|special_tokens_map|added_tokens|normalizer|(\w+_)?vocab)\.json"
    r"|(vocab|merges|dict)\.txt|chat_template\.jinja|bpe\.codes|[\w.]+\.(model|spm)"
)


def library(name: str) -> Any:
    """Raises DoctorError if the extra is not installed."""
    # Or else transformers prints that it has not found PyTorch, which nothing here needs.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    try:
        return import_module(name)
    except (ImportError, OSError) as error:
        raise DoctorError(
            f"texts, pictures and recordings need the extra `onnxdoctor[tasks]` ({error}); "
            "install it with `pip install '.[tasks]'` in the clone"
        ) from None


@contextmanager
def complaints_about(what: str) -> Iterator[None]:
    """These libraries raise errors of every class, and warn of what is no concern of the user's."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (DoctorError, MemoryError):
        raise
    except Exception as error:  # noqa: BLE001
        said = clipped(" ".join(str(error).split()), MAX_QUOTED) or type(error).__name__
        if "trust_remote_code" in str(error):
            said = "it needs Python code of the folder's own, and onnxdoctor never runs that"
        raise DoctorError(f"{what}: {said}") from None


class Processors:
    def __init__(self, settings: SettingsFiles) -> None:
        self._settings = settings
        self._root = settings.places[0] if settings.places else None

    @property
    def has_preprocessor(self) -> bool:
        nested = self._settings.find(PROCESSOR, "image_processor", "feature_extractor", kind=dict)
        return bool(nested or self._settings.path(PREPROCESSOR))

    @cached_property
    def tokenizer(self) -> Any:
        places = filter(os.path.isdir, self._settings.places)
        files = {n for place in places for n in os.listdir(place) if _OF_TOKENIZER.fullmatch(n)}
        if not files:
            where = f"`{self._root}` has" if self._root else "beside the model there is"
            raise DoctorError(f"text needs a tokenizer, and {where} no `{TOKENIZER}`")
        # The class of a known architecture would build its own steps in the place of the file's.
        loader = "PreTrainedTokenizerFast" if TOKENIZER in files else "AutoTokenizer"
        return self._load("tokenizer", loader, *files)

    @cached_property
    def of_pictures(self) -> Any:
        """On Pillow, so that the pixels do not depend on whether torchvision is installed."""
        return self._load(
            "preprocessor", "AutoImageProcessor", PREPROCESSOR, PROCESSOR, backend="pil"
        )

    @cached_property
    def of_sound(self) -> Any:
        return self._load("preprocessor", "AutoFeatureExtractor", PREPROCESSOR, PROCESSOR)

    def _load(self, what: str, loader: str, *files: str, **options: str) -> Any:
        """From a copy of just these files, so that none of the folder's code is within reach."""
        transformers = library("transformers")
        with scratch_folder() as copy:
            for file in (CONFIG, *files):
                self._copy(file, copy)
            with complaints_about(f"cannot load the {what} of `{self._root}`"):
                return getattr(transformers, loader).from_pretrained(
                    copy, trust_remote_code=False, local_files_only=True, **options
                )

    def _copy(self, file: str, folder: Path) -> None:
        """Text becomes plain UTF-8, which is all that transformers reads."""
        settings = self._settings
        if file.endswith((".model", ".spm")) and (path := settings.path(file)):
            shutil.copyfile(path, folder / file)
            return
        if file.endswith(".json") and file != TOKENIZER:
            settings.content(file)
        text = settings.text(file)
        if why := settings.faults.get(file):
            raise DoctorError(f"cannot read `{settings.path(file)}`: {why}")
        if text is not None:
            (folder / file).write_text(text.replace("\r\n", "\n"), "utf-8", newline="")
