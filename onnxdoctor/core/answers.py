"""What a model makes of real samples, in the terms of its task. Plain data."""

from __future__ import annotations

from typing import Annotated, NamedTuple

from onnxdoctor.support.records import Hidden, Key, Omitted


class Label(NamedTuple):
    """A class that the model gives to a sample."""

    label: str
    """The name of the class."""
    score: float
    """The model's score for the class."""


class Box(NamedTuple):
    """An object that the model finds in a picture."""

    label: str
    """The name of the object's class."""
    score: float
    """The model's score for the object."""
    box: tuple[float, float, float, float]
    """The left, top, right and bottom edges, in the picture's pixels."""


class Thumbnail(NamedTuple):
    jpeg: bytes
    width: int  # of the picture itself
    height: int


class Answer(NamedTuple):
    """What a model makes of one sample: one of `text`, `labels`, `boxes` and `embedding`."""

    sample: str = ""
    """A file's name, or a text file's name and a line's number."""
    prompt: Omitted[str | None] = None
    """The sample itself, if it is a text."""
    text: Omitted[str | None] = None
    """Only the text that was generated or transcribed, without the prompt."""
    finished: Omitted[bool | None] = None
    """For generated text, true if a stop token ended it and false if a limit did."""
    labels: Omitted[tuple[Label, ...] | None] = None
    """The most likely classes, the best first."""
    boxes: Omitted[tuple[Box, ...] | None] = None
    """The objects that were detected, the best first."""
    embedding: Omitted[tuple[float, ...] | None] = None
    """The vector that stands for the sample."""
    thumbnail: Hidden[Thumbnail | None] = None


class Answers(NamedTuple):
    """The task that was run on real samples, and the files that were run for it."""

    task: Annotated[str, Key("name")]
    """The name of the task."""
    files: tuple[str, ...]
    """The names of the graphs that gave the answers."""
    each: Hidden[tuple[Answer, ...]]
    notes: Hidden[tuple[str, ...]] = ()  # on how the samples were prepared and the outputs read
