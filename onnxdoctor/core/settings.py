"""The choices that apply to one model, from wherever they came."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.target_names import TargetName
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.records import Omitted

DEFAULT_TIMEOUT = 120.0  # seconds
REPAIR_TIMEOUT = 3600.0  # seconds; a repair runs the model many times while it searches
MAX_TIMEOUT = 1e6  # about what a system's timers can count


class Selection(NamedTuple):
    """One layer of rule selection: a configuration file, or the command line."""

    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True)
class StatedRoles:
    """What configuration says that axes and inputs are for. None leaves it to be worked out."""

    batch: str | None = None  # the name of a size; empty for none
    sequence: str | None = None
    masks: tuple[str, ...] | None = None  # inputs
    positions: str | None = None
    caches: Mapping[str, str] = field(default_factory=dict)  # from an input to its output
    causal: bool | None = None


class Gates(NamedTuple):
    """What an output must reach, in the place of the tolerance."""

    min_cosine: Omitted[float | None] = None
    """The least cosine similarity that passes."""
    min_top1: Omitted[float | None] = None
    """The least top-1 agreement that passes."""
    max_error: Omitted[float | None] = None
    """The largest relative error that passes."""

    def over(self, weaker: Gates) -> Gates:
        return Gates(*(b if a is None else a for a, b in zip(self, weaker, strict=True)))


FITS, CHANNEL_ORDERS = ("stretch", "crop", "pad"), ("rgb", "bgr")


class ImageSettings(NamedTuple):
    """How a picture is prepared for a model that has no preprocessor's settings beside it."""

    size: tuple[int, int] | None = None  # the height and the width
    fit: str | None = None
    channel_order: str | None = None
    scale: float | None = None
    mean: tuple[float, ...] | None = None  # one for all channels, or one for each
    std: tuple[float, ...] | None = None

    def over(self, weaker: ImageSettings) -> ImageSettings:
        return weaker._replace(**{k: v for k, v in self._asdict().items() if v is not None})


@dataclass(frozen=True)
class Settings:
    selection: tuple[Selection, ...] = ()
    severity: Mapping[str, Severity] = field(default_factory=dict)  # by rule or family
    per_node_ignores: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    dims: Mapping[str, int] = field(default_factory=dict)
    input_shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    targets: tuple[TargetName, ...] = ()
    roles: StatedRoles = StatedRoles()
    gates: Mapping[str, Gates] = field(default_factory=dict)  # by a glob over outputs
    budget: Mapping[str, int] = field(default_factory=dict)  # by the figures of a cost
    weights: bool = False
    tracked: bool = False  # git must track the external data
    ignore_declared: bool = False
    excerpts: bool = False  # keep the graph round each finding, for a report that draws it
    custom_ops: tuple[Path, ...] = ()  # only ever from the command line or the API
    fail_on: Severity = Severity.ERROR
    image: ImageSettings = ImageSettings()  # noqa: RUF009 - it is immutable
    # Where the model was named by its export's folder: the graph that speaks for that folder.
    folder_lead: str | None = None


def parse_shape(text: str) -> tuple[int, ...]:
    """`1x3x224x224`; nothing for a scalar."""
    parts = re.split(r"\s*[xX×,]\s*", text.strip().strip("[]()").strip())
    if parts == [""]:
        return ()
    if not all(re.fullmatch(r"[0-9]{1,18}", part) for part in parts):
        raise DoctorError(f"`{text}` is not a shape; write sizes of 0 or more, as in 1x3x224x224")
    return tuple(map(int, parts))


def parse_budget(value: object, key: str) -> int:
    """A number, or text such as `25M` or `100 MiB`."""
    number = r"[0-9]{1,30}(?:\.[0-9]+)?(?:e\+?[0-9]{1,2})?"
    found = re.fullmatch(rf"({number}) ?(?:([kKMGT])(i?))?B?", str(value))
    if found is None:
        raise DoctorError(f'`{key}` must be an amount, such as 25000000, "25M" or "100 MiB"')
    unit: int = (1024 if found[3] else 1000) ** " KMGT".index((found[2] or " ").upper())
    return value if isinstance(value, int) else round(float(found[1]) * unit)
