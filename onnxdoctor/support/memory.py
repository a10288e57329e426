"""How much memory this process holds."""

import ctypes
import sys


def resident_bytes() -> int:
    """Without what has been freed, which glibc would otherwise keep for later."""
    import psutil

    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
    return int(psutil.Process().memory_info().rss)
