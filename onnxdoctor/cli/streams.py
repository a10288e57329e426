"""Makes the standard streams fit to use, however the program was started."""

import codecs
import os
import sys
from pathlib import Path

_PLAIN = dict(zip("─│└›…×▁▂▃▄▅▆▇█▏▎▍▌▋▊▉━╸╺", "-|+>~x.:-=+*%#|||####---", strict=True))
_PLAIN |= {"→": "->", "←": "<-", "∞": "inf", "µ": "u", "·": "-"}


def _spell(error: UnicodeError) -> tuple[str, int]:
    """What a legacy encoding lacks: our own signs in ASCII, and a name's letters as escapes."""
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_PLAIN.get(sign) or ascii(sign)[1:-1] for sign in lacking), error.end


def prepare() -> None:
    codecs.register_error(__name__, _spell)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed: the next file to be opened would take its number
            setattr(sys, name, Path(os.devnull).open("r+"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors=__name__)
