"""Small helpers for messages and reports."""

from collections.abc import Iterable
from math import isfinite

MAX_LISTED = 8


def plural(count: int, noun: str, many: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def series(items: Iterable[object], conjunction: str = "and", limit: int = MAX_LISTED) -> str:
    words = [str(item) for item in items]
    if len(words) > limit:
        words[limit - 1 :] = [f"{len(words) - limit + 1:,} more"]
    if len(words) <= 1:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def quoted(names: Iterable[str], conjunction: str = "and") -> str:
    return series((f"`{name}`" for name in names), conjunction)


def nearest(word: str, choices: Iterable[str]) -> str | None:
    from difflib import get_close_matches  # only a failure pays for the import

    spelled = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word.lower()[:200], spelled, n=1, cutoff=0.7)
    return spelled[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence with a leading separator, or nothing."""
    match = nearest(word, choices)
    return f"; did you mean `{match}`?" if match else ""


def byte_size(count: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB"):
        if count < 1024 or unit == "GiB":
            break
        count /= 1024
    return plural(int(count), "byte") if unit == "bytes" else f"{count:,.1f} {unit}"


def json_number(value: float | None) -> float | None:
    """As strict JSON can hold it."""
    return value if value is not None and isfinite(value) else None


def percent(error: float | None) -> str:
    if error is None:
        return ""
    if not isfinite(error):
        return "∞"
    return f"{100 * error:.{3 if error >= 0.99 else 2}g}%" if 1e-5 <= error < 10 else f"{error:.2g}"
