"""A sample as the first graph takes it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.samples import RealSample

if TYPE_CHECKING:
    from PIL.Image import Image


class Frame(NamedTuple):
    """Where a picture lies in the model's input, in the input's pixels."""

    left: float
    top: float
    width: float
    height: float


@dataclass
class Prepared:
    sample: RealSample
    tokens: list[int] = field(default_factory=list)
    written: list[int] = field(default_factory=list)  # of a prompt, without the chat template
    padding: int = 0  # the token that fills an input of a fixed length
    arrays: dict[str, Array] = field(default_factory=dict)  # by the input that takes each
    picture: Image | None = None
    frame: Frame | None = None
    notes: list[str] = field(default_factory=list)
    cut: str | None = None  # how much of the sample was left out, in words
