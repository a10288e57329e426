"""What the inputs and outputs of one graph of a folder stand for."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from onnxdoctor.core.valuetypes import Size, TensorType
from onnxdoctor.inference.axes import dtype_in, shape_in
from onnxdoctor.inference.dataflow import earlier_forms
from onnxdoctor.inference.describe import public_type
from onnxdoctor.inference.facts import map_dims
from onnxdoctor.inference.roles import names
from onnxdoctor.inference.roles.kinds import InputKind
from onnxdoctor.inference.values import Value
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import dtypes
from onnxdoctor.pipeline.settings_files import SettingsFiles
from onnxdoctor.symbolic import Dim

_LOOKUPS = {  # by operator, the positions of the table and of the ids
    "Gather": (0, 1),
    "GatherBlockQuantized": (0, 1),
    "EmbedLayerNormalization": (2, 0),
    "QEmbedLayerNormalization": (2, 0),
}
_CHANNELS = (1, 3, 4)


@dataclass
class Ends:
    subject: Subject

    def _types(self, wanted: list[str]) -> dict[str, TensorType]:
        """With the numbers that the nodes force on sizes that are declared free."""
        analysis, found = self.subject.analysis, {}
        for name in wanted:
            value = analysis.value(analysis.model.main, name)
            kind = value and public_type(map_dims(value.fact, self._forced))
            found[name] = kind if isinstance(kind, TensorType) else TensorType(None)
        return found

    def _forced(self, dim: Dim) -> Dim:
        simple = self.subject.analysis.knowledge.simplify(dim)
        return simple if isinstance(simple, int) else dim

    @cached_property
    def inputs(self) -> dict[str, TensorType]:
        return self._types(self.subject.model.main.required_inputs)

    @cached_property
    def outputs(self) -> dict[str, TensorType]:
        return self._types([*self.subject.model.main.outputs])

    def shape(self, name: str | None) -> tuple[Size, ...]:
        """Of an input or an output. Empty unless the rank is known."""
        kind = self.inputs.get(name or "") or self.outputs.get(name or "")
        return (kind and kind.shape) or ()

    def _data(self, *ranks: int, types: Container[str | None]) -> list[str]:
        kinds = self.subject.roles.kinds
        return [
            name
            for name, kind in self.inputs.items()
            if kinds.get(name) is InputKind.DATA
            and len(kind.shape or ()) in ranks
            and kind.dtype in types
        ]

    @cached_property
    def tokens(self) -> str | None:
        """The input that takes the ids of tokens."""
        whole = self._data(2, types=dtypes.INTEGER_RANGE)
        others = [name for name in whole if not names.TOKEN_TYPES.search(name)]
        return next(filter(names.TOKEN_IDS.search, whole), others[0] if len(others) == 1 else None)

    @cached_property
    def picture(self) -> str | None:
        found = self._data(4, types={*dtypes.FLOATS, "uint8"})
        return next(filter(names.PIXELS.search, found), found[0] if len(found) == 1 else None)

    @property
    def has_channels_last(self) -> bool:
        _, first, _, last = self.shape(self.picture)
        return last in _CHANNELS and first not in _CHANNELS

    @property
    def picture_shape(self) -> tuple[Size, Size, Size]:
        """Its channels, height and width."""
        _, a, b, c = self.shape(self.picture)
        return (c, a, b) if self.has_channels_last else (a, b, c)

    def sides_of(self, arrays: Mapping[str, Any]) -> tuple[int, int]:
        """The height and the width of the picture among these inputs."""
        _, a, b, c = arrays[self.picture or ""].shape
        return (a, b) if self.has_channels_last else (b, c)

    @cached_property
    def sound(self) -> str | None:
        """The input that takes a waveform, or features made from one."""
        return next(filter(names.SOUND.search, self._data(2, 3, types=dtypes.FLOATS)), None)

    @cached_property
    def encoded(self) -> str | None:
        """The input that takes an encoder's result."""
        return next(filter(names.ENCODED.search, self.inputs), None)

    @cached_property
    def logits(self) -> str | None:
        return next(filter(names.LOGITS.search, self.outputs), None)

    @property
    def classes(self) -> int | None:
        """How many things the logits choose among. A map of classes has them before its sides."""
        shape = self.shape(self.logits)
        size = shape[1 if len(shape) == 4 else -1] if len(shape) > 1 else None
        return size if isinstance(size, int) else None

    @cached_property
    def caches(self) -> dict[str, TensorType]:
        """The outputs that hold a decoder's own state, which leaves out cross-attention's."""
        cached = self.subject.roles.cache_outputs
        return {
            name: kind
            for name, kind in self.outputs.items()
            if name in cached and not names.CROSS_ATTENTION.search(name)
        }

    @cached_property
    def token_table(self) -> Value | None:
        """The embeddings that the tokens' ids select from."""
        for visit in self.subject.analysis.visits(*_LOOKUPS) if self.tokens else ():
            operands, places = dict(enumerate(visit.operands)), _LOOKUPS[visit.node.op_type]
            table, ids = map(operands.get, places)
            is_table = len(shape_in(table)) == 2 and dtype_in(table) != "int64"
            sources = earlier_forms(ids) if ids and is_table else ()
            if any(value.name == self.tokens for value in sources):
                return table
        return None

    @property
    def token_rows(self) -> int | None:
        rows = shape_in(self.token_table)[:1]
        return rows[0] if rows and isinstance(rows[0], int) else None

    def generates(self, settings: SettingsFiles) -> bool:
        """Whether the graph is a decoder of tokens, and not an encoder that scores each of them."""
        if len(self.shape(self.logits)) != 3 or not (self.tokens or self.caches):
            return False
        is_saved_so = re.search(r"CausalLM|LMHead", settings.architecture)
        return bool(self.caches or self.encoded or is_saved_so)

    def is_made_by(self, output: str | None, op_type: str) -> bool:
        value = self.subject.analysis.value(self.subject.model.main, output or "")
        return any(getattr(form.maker, "op_type", "") == op_type for form in earlier_forms(value))

    @cached_property
    def metadata(self) -> dict[str, str]:
        return {entry.key: entry.value for entry in self.subject.model.proto.metadata_props}
