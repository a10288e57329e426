"""Every threshold by which two results are judged, each with its reason."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from onnxdoctor.core.settings import Gates
from onnxdoctor.runtime.options import Tolerance


class Precision(NamedTuple):
    """How accurate a result is expected to be, if it was computed in a given type."""

    limit: float  # the relative error that a copy in this type may have, overall and in each part
    name: str
    rtol: float  # an element's tolerance, as a share of its own size
    # An element's further tolerance, as a share of the sizes round it, for values near 0.
    floor: float
    step: float  # the relative size of the random errors that simulate rounding

    @property
    def is_reduced(self) -> bool:
        return self.limit > FLOAT32.limit


EXACT = Precision(0.0, "integers", 0.0, 0.0, 0.0)
# float64 is not held to its own precision, as attributes and some kernels are only float32.
FLOAT64 = Precision(1e-5, "float64", 1e-5, 1e-6, 2.4e-7)
FLOAT32 = Precision(1e-3, "float32", 1e-3, 1e-4, 2.4e-7)
# Healthy conversions of large networks lose 0.1% to 1%. bfloat16 has three bits fewer.
FLOAT16 = Precision(0.02, "float16", 1e-2, 1e-2, 1e-3)
BFLOAT16 = Precision(0.08, "bfloat16", 4e-2, 4e-2, 8e-3)
# One product loses about 1% with operands of 8 bits, and about 8% with weights of 4.
INT8 = FLOAT32._replace(limit=0.05, name="8-bit integers")
INT4 = FLOAT32._replace(limit=0.15, name="4-bit integers")

BY_DTYPE = {
    "float64": FLOAT64,
    "complex128": FLOAT64,
    "float32": FLOAT32,
    "complex64": FLOAT32,
    "float16": FLOAT16,
    "bfloat16": BFLOAT16,
}


def coarsest(*precisions: Precision) -> Precision:
    """Returns the precision of a result that was computed through all of these types."""
    worst = max(precisions, default=EXACT)
    _, _, rtol, floor, step = (max(column) for column in zip(worst, *precisions, strict=True))
    return worst._replace(rtol=rtol, floor=floor, step=step)


# Reruns with random rounding errors, which are made when elements are past their tolerance.
RERUNS = 8  # each rerun tips a near tie with a chance of about one half
# Among thousands of ties, a few survive RERUNS reruns. So up to MAX_RERUNS are made, as long as no
# more than the share LAST_FEW of the differing elements is still unexplained.
MAX_RERUNS, LAST_FEW = 24, 1 / 8
ELEMENT_MARGIN = 8  # an element may be off by this many times as far as a rerun moved it
WHOLE_MARGIN = 3  # in a reduced precision, the total error may be this many times a rerun's
UNSTEADY = 0.02  # a result that rounding alone moves by more than this share proves nothing
# A few elements may exceed the floor by this factor, if the root mean square of all stays under it.
# Interpolation along a long axis has such errors, since its coordinates are rounded.
STRAY = 30
ROUNDING_SHARE = 1e-3  # an inner error below this share of a type's `limit` is blamed on no node

# The parts of a result, each of which is judged on its own scale.
APART = 5  # values this many times larger than others hide them in a sum of squares
MIN_ROWS = 8  # a column with fewer elements than this has no reliable scale
MAX_NARROW = 16  # up to this many columns, as in (x, y, w, h, score), are each a part
LARGE = 64  # an entry of this size or more may be a mask value, or a coordinate in pixels
# The gap in powers of two that sets such entries apart from the rest: for a mask, and for other
# large values.
MASK_OCTAVES, LARGE_OCTAVES = 3, 6
MASKED = -5e3  # a score at or below this is masked out, whatever its exact value

# Gates.
BLANK = 0.25  # a sample whose output is below this share of the usual size is judged by that size
TOP1_FLOOR = 0.8  # without a top-1 gate, top-1 agreement must still not be clearly below this
LOST = 0.5  # a result with this relative error has little in common with the right one
# The error allowed in a KV cache. One that is wired wrongly is off by 100% or more, while that of a
# usable int8 decoder can be off by 50%.
LOST_CACHE = 0.8
# A repair leaves room for the inputs that it has not seen.
SEARCH_AIM = 0.8  # the share of a gate's allowed error that a search aims at
FLOAT16_AIM = 0.5  # the share of float16's `limit` to aim at, if the user has set no gate


class Meaning(Enum):
    """What the elements of a result stand for."""

    NUMBERS = auto()  # plain floats, or integers that must be equal
    SCORES = auto()  # logits or probabilities over classes or tokens
    LABELS = auto()  # the indices of the highest scores
    LEVELS = auto()  # integers that were rounded from floats, such as pixels
    CACHE = auto()  # a KV cache, which is only fed back into the model


@dataclass(frozen=True)
class Policy:
    """How one result is judged."""

    precision: Precision = EXACT  # the coarsest used on the way to the result
    tolerance: Tolerance = Tolerance()  # noqa: RUF009 - it is immutable
    gates: Gates = Gates()  # noqa: RUF009 - immutable; these are the gates that the user has set
    # Whether the sides differ in precision. The precision's `limit` is then the default gate.
    is_copy: bool = False
    any_width: bool = False  # whether different float types can be compared
    meaning: Meaning = Meaning.NUMBERS
    class_axis: int = -1  # the axis of the classes, for scores
    free_axes: tuple[int, ...] = (0,)  # axes such as the batch, whose indices are not columns
    random: tuple[str | None, str | None] = (None, None)  # each side's random node, if it has one
    zeros_count: bool = False  # whether zeros are evidence, as when the user states them
    nan_is_open: bool = False  # whether any value passes where NaN is expected
    shape_is_open: bool = False  # whether a different shape is "no evidence", not a difference
    aim: float = 1.0  # the share of the precision's `limit` that the default gate allows
