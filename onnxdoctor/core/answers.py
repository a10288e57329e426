"""What a model makes of real samples, in the terms of its task. Plain data."""

from __future__ import annotations

from typing import Any, NamedTuple


class Label(NamedTuple):
    label: str
    score: float


class Box(NamedTuple):
    label: str
    score: float
    box: tuple[float, float, float, float]  # left, top, right and bottom, in the picture's pixels


class Thumbnail(NamedTuple):
    jpeg: bytes
    width: int  # of the picture itself
    height: int


class Answer(NamedTuple):
    """A task fills in one of `text`, `labels`, `boxes` and `embedding`."""

    sample: str = ""
    prompt: str | None = None  # the sample itself, if it is text
    text: str | None = None
    finished: bool | None = None  # for generated text: false where a limit ended it
    labels: tuple[Label, ...] | None = None  # the best first
    boxes: tuple[Box, ...] | None = None
    embedding: tuple[float, ...] | None = None
    thumbnail: Thumbnail | None = None

    def to_json(self) -> dict[str, Any]:
        lists = {
            "labels": self.labels and [label._asdict() for label in self.labels],
            "boxes": self.boxes and [box._asdict() | {"box": [*box.box]} for box in self.boxes],
            "embedding": self.embedding,
        }
        fields = self._replace(thumbnail=None)._asdict()
        fields |= {key: [*items] for key, items in lists.items() if items is not None}
        return {key: value for key, value in fields.items() if value is not None}


class Answers(NamedTuple):
    task: str
    files: tuple[str, ...]  # the names of the graphs that gave them
    each: tuple[Answer, ...]
    notes: tuple[str, ...] = ()  # on how the samples were prepared and the outputs read
