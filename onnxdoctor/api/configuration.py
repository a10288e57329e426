"""A configuration file, which the Python interface reads only when it is named."""

from __future__ import annotations

import os
from pathlib import Path

from onnxdoctor.api.arguments import File, file
from onnxdoctor.batch.config import Config, load
from onnxdoctor.commands.guard import Access
from onnxdoctor.core.settings import Settings


class Configured:
    def __init__(self, given: File | None) -> None:
        path = file("config", given)
        self._config = path and (load(path) or Config(path.parent))
        files = self._config.files if self._config else ()
        self.reads = [Access(each, "the configuration") for each in files]

    def under(self, own: Settings, model: object, fail_on: str | None = None) -> Settings:
        """The keyword arguments, laid over it as the command line's options are."""
        if not self._config:
            return own
        path = Path(model if isinstance(model, str | os.PathLike) else "-")
        return self._config.under(own, path, fail_on)
