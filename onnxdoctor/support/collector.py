"""Python's garbage collector, set for our own processes, and not for one that imports us."""

import atexit
import gc

YOUNG = 100_000  # new objects between collections
GROWTH = 8


def tune() -> None:
    """A large graph is many small objects, and none is garbage."""
    gc.set_threshold(YOUNG)
    gc.callbacks.append(_adapt)
    atexit.register(gc.freeze)  # what is left at the end need not be taken apart


def _adapt(phase: str, info: dict[str, int]) -> None:
    """After a collection that found next to nothing, wait much longer for the next."""
    if phase == "stop":
        is_futile = info["collected"] < YOUNG // GROWTH and info["generation"] == 0
        gc.set_threshold(
            min(gc.get_threshold()[0] * GROWTH, YOUNG * GROWTH**2) if is_futile else YOUNG
        )
