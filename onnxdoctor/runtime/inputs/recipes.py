"""The kinds of inputs that are tried, in order, before a model is blamed."""

from typing import NamedTuple


class Recipe(NamedTuple):
    """What is None is left to the defaults: a batch of 2, and other sizes that all differ."""

    description: str = "the usual choices"
    batch: int | None = None
    side: int | None = None  # of an image
    samples: int = 16000  # of audio
    past: int | None = None  # the length of a KV cache
    size: int | None = None  # any other
    positive: bool = False  # floats between 0 and 1
    lowest: bool = False  # indices of 0, and flags that are off


USUAL = Recipe()
FALLBACKS = (
    Recipe("a batch of 1", batch=1),
    Recipe("equal sizes", batch=8, side=224, size=8),
    Recipe("sizes of 32", side=32, size=32),
    Recipe("larger sizes", batch=1, side=256, samples=48000, size=128),
    Recipe("an empty cache", past=0),
    Recipe("small sizes and values", size=3, positive=True, lowest=True),
    Recipe("sizes of 1 and small values", 1, 512, 512, 0, 1, positive=True, lowest=True),
)
