"""Every threshold by which two results are judged, each with its reason."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from onnxdoctor.core.settings import Gates
from onnxdoctor.runtime.options import Tolerance


class Precision(NamedTuple):
    """What may be expected of a result that was computed in one type."""

    limit: float  # the share of a part's length by which a copy in this type may be off
    name: str
    rtol: float  # the share of its own size by which an element may be off
    floor: float  # the same of the elements round it, for one that happens to be near 0
    step: float  # two units in the last place: the errors with which rounding is measured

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
    """Of a result that went through all of these types."""
    worst = max(precisions, default=EXACT)
    _, _, rtol, floor, step = (max(column) for column in zip(worst, *precisions, strict=True))
    return worst._replace(rtol=rtol, floor=floor, step=step)


# Rounding, which is measured where elements are past their tolerance.
RERUNS = 8  # each tips a near tie with a chance of about one half
# Of thousands of ties, a few survive those. So where reruns have explained all but this share of
# the elements, more are made.
MAX_RERUNS, LAST_FEW = 24, 1 / 8
ELEMENT_MARGIN = 8  # an element may be off by this many times what a rerun moved it
WHOLE_MARGIN = 3  # the same for all elements together, in a reduced precision
UNSTEADY = 0.02  # a result that rounding alone moves by more than this share proves nothing
# A few elements may pass the floor by this factor if all together stay under it. Interpolation
# along a long axis does that, since its coordinates are rounded.
STRAY = 30
ROUNDING_SHARE = 1e-3  # of `rtol`: an inner value's error below this is blamed on no node

# Parts, each of which is judged by its own scale.
APART = 5  # sizes that differ by this factor hide one another in a sum of squares
MIN_ROWS = 8  # with fewer elements than this, a column's scale is chance
MAX_NARROW = 16  # columns of a head such as (x, y, w, h, score), each of which is a part
LARGE = 64  # from here an entry may be a mask, or a coordinate in pixels
MASK_OCTAVES, LARGE_OCTAVES = 3, 6  # between such entries and the rest, if negative and if not
MASKED = -5e3  # as a score, this has no chance, whichever number below it a model uses

# Gates.
BLANK = 0.25  # a sample with less than this share of the usual output is held to the usual one
TOP1_FLOOR = 0.8  # under a gate on something else, a first choice must not clearly fall below this
LOST = 0.5  # a result with this error holds little of the right one
# A cache that is wired wrongly is off by 100% or more. In a usable int8 decoder it can be by 50%.
LOST_CACHE = 0.8
# A repair leaves room for the inputs that it has not seen.
SEARCH_AIM = 0.8  # of the error that a gate allows
FLOAT16_AIM = 0.5  # of the limit, where the user has set no gate


class Meaning(Enum):
    """What the elements of a result stand for."""

    NUMBERS = auto()  # floats; or integers, which are then held to be equal
    SCORES = auto()  # over classes or tokens
    LABELS = auto()  # the first choice among such scores
    LEVELS = auto()  # integers that were rounded from floats, such as pixels
    CACHE = auto()  # keys and values that only go back into the model


@dataclass(frozen=True)
class Policy:
    """How one result is judged."""

    precision: Precision = EXACT  # of what went into it, besides its own type
    tolerance: Tolerance = Tolerance()  # noqa: RUF009 - it is immutable
    gates: Gates = Gates()  # noqa: RUF009 - the user's
    is_copy: bool = False  # the sides differ in precision, so without a gate its `limit` is one
    any_width: bool = False  # floats of two widths can be compared
    meaning: Meaning = Meaning.NUMBERS
    class_axis: int = -1  # of scores
    free_axes: tuple[int, ...] = (0,)  # such as the batch, along which lie no columns
    random: tuple[str | None, str | None] = (None, None)  # the node that makes each side random
    zeros_count: bool = False  # the expected values are stated, so even zeros are evidence
    nan_is_open: bool = False  # where NaN is expected, anything will do
    shape_is_open: bool = False  # another shape than the expected one is no evidence
    aim: float = 1.0  # the share of the precision's limit that counts
