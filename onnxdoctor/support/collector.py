"""Python's garbage collector, set for our own processes, and not for one that imports us."""

import atexit
import gc

YOUNG = 100_000  # new objects between collections
GROWTH = 8
SWEEPS = 1000  # between two that take in the old objects


def tune() -> None:
    """A large graph is many small objects, and none is garbage."""
    gc.set_threshold(YOUNG)
    gc.callbacks.append(_adapt)
    atexit.register(gc.freeze)  # what is left at the end need not be taken apart


def rest() -> None:
    """For a command that needs all that it builds until it ends."""
    if _adapt in gc.callbacks:  # so the process is ours
        gc.disable()


def sweep() -> None:
    """After a model. The next then takes its memory, which is still in the processor's cache."""
    gc.collect(2 if gc.get_count()[2] >= SWEEPS else 1)


def _adapt(phase: str, info: dict[str, int]) -> None:
    """After a collection of new objects that found next to nothing, wait longer for the next."""
    if phase == "stop":
        is_futile = info["generation"] == 0 and info["collected"] < YOUNG // GROWTH
        longer = min(gc.get_threshold()[0] * GROWTH, YOUNG * GROWTH**2)
        gc.set_threshold(longer if is_futile else YOUNG)
