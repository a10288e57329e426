"""The kinds of inputs that are tried, in order, before a model is blamed."""

from typing import NamedTuple


class Recipe(NamedTuple):
    """What is None is left to the defaults: a batch of 2, and other sizes that all differ."""

    batch: int | None = None
    side: int | None = None  # of an image
    samples: int = 16000  # of audio
    past: int | None = None  # the length of a KV cache
    size: int | None = None  # any other
    floats: tuple[float, float] | None = None  # their range
    lowest: bool = False  # indices of 0, and flags that are off

    @property
    def values(self) -> str | None:
        """In words, if they are not the usual ones."""
        return "floats from {:g} to {:g}".format(*self.floats) if self.floats else None


USUAL = Recipe()
POSITIVE = (0.1, 0.9)
FLOAT_RANGES = (
    POSITIVE,
    (1.1, 3.0),
    (-0.9, -0.1),
    (0.001, 0.009),
    (100.0, 900.0),
    (-3.0, -1.1),
    (-900.0, -100.0),
    (1e4, 6e4),
    (-6e4, -1e4),
)
FALLBACKS = (
    Recipe(batch=1),
    Recipe(batch=8, side=224, size=8),
    Recipe(samples=512),  # a frame, for a model that streams
    Recipe(side=32, size=32),
    Recipe(batch=1, side=256, samples=48000, size=128),
    Recipe(past=0),
    Recipe(size=3, floats=POSITIVE, lowest=True),
    Recipe(1, 512, 512, 0, 1, floats=POSITIVE, lowest=True),
)
