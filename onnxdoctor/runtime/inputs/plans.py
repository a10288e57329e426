"""The kinds of inputs that are tried, in order, before a model is blamed."""

from typing import NamedTuple


class Plan(NamedTuple):
    """What is None is left to the defaults: a batch of 2, and other sizes that all differ."""

    description: str = "the usual choices"
    batch: int | None = None
    side: int | None = None  # of an image
    samples: int = 16000  # of audio
    past: int | None = None  # the length of a KV cache
    size: int | None = None  # any other
    positive: bool = False  # floats between 0 and 1
    lowest: bool = False  # indices of 0, and flags that are off


USUAL = Plan()
FALLBACKS = (
    Plan("a batch of 1", batch=1),
    Plan("equal sizes", batch=8, side=224, size=8),
    Plan("sizes of 32", side=32, size=32),
    Plan("larger sizes", batch=1, side=256, samples=48000, size=128),
    Plan("an empty cache", past=0),
    Plan("small sizes and values", size=3, positive=True, lowest=True),
    Plan("sizes of 1 and small values", 1, 512, 512, 0, 1, positive=True, lowest=True),
)
