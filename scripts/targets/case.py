"""A valid model with inputs for it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import onnx

from onnxdoctor.commands.common import subject_of
from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.model.reader import read


@dataclass(frozen=True, eq=False)
class Case:
    name: str  # its origin, then each change after a slash
    content: bytes
    feeds: dict[str, Any]  # arrays, lists of them, or None

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(self.name.encode() + self.content).hexdigest()[:16]

    @property
    def origin(self) -> str:
        return self.name.partition("/")[0]

    @property
    def model(self) -> onnx.ModelProto:
        return onnx.ModelProto.FromString(self.content)

    def changed(
        self, how: str, model: onnx.ModelProto, feeds: dict[str, Any] | None = None
    ) -> Case:
        given = self.feeds if feeds is None else feeds
        return Case(f"{self.name}/{how}", model.SerializeToString(), given)

    def analysed(self) -> Analysis:
        return subject_of(read(self.content), Settings()).analysis
