"""Small helpers for messages and reports."""

import re
from collections.abc import Hashable, Iterable, Mapping
from itertools import groupby
from math import isfinite

MAX_LISTED = 8
MAX_UNFOLDED = 4  # names in a list
MAX_RUNS = 4  # in one pair of braces; past that the numbers are no pattern
MIN_FOLDED = 3  # names

_NUMBER = re.compile(r"(?<![0-9])(0|[1-9][0-9]{0,8})(?![0-9])")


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
    """A long list has its repeated layers folded."""
    listed = list(names)
    shown = folded(listed) if len(listed) > MAX_UNFOLDED else listed
    return series((f"`{name}`" for name in shown), conjunction)


def folded(names: Iterable[str], least: int = MIN_FOLDED) -> dict[str, list[str]]:
    """Names that differ only in numbers, as `layer.{0..11}.bias`, each with those it stands for.

    A pattern stands for exactly its names. They keep the order of their first.
    """
    order = {name: at for at, name in enumerate(dict.fromkeys(names))}
    families: dict[tuple[str, ...], dict[tuple[str, ...], list[str]]] = {}
    for name in order:
        parts = tuple(_NUMBER.split(name))  # text and numbers in turn
        families.setdefault(parts[::2], {})[parts] = [name]
    found: dict[str, list[str]] = {}
    for texts, family in families.items():
        places = list(range(1, 2 * len(texts) - 1, 2))
        while places and len(family) > 1:
            trials = {place: _folded_at(family, place) for place in places}
            best = min(places, key=lambda place: len(trials[place]))
            if len(trials[best]) == len(family):
                break
            family = trials[best]
            places.remove(best)
        for parts, members in family.items():
            whole = {"".join(parts): members}
            found |= whole if len(members) >= least else {name: [name] for name in members}
    ranked = {pattern: sorted(found[pattern], key=order.__getitem__) for pattern in found}
    return dict(sorted(ranked.items(), key=lambda entry: order[entry[1][0]]))


def folded_by(kinds: Mapping[str, Hashable]) -> list[tuple[str, list[str]]]:
    """Folds only the names of one kind. Each pattern stands where its first name did."""
    alike: dict[Hashable, list[str]] = {}
    for name, kind in kinds.items():
        alike.setdefault(kind, []).append(name)
    patterns = {pair[1][0]: pair for names in alike.values() for pair in folded(names).items()}
    return [patterns[name] for name in kinds if name in patterns]


def _folded_at(
    family: dict[tuple[str, ...], list[str]], place: int
) -> dict[tuple[str, ...], list[str]]:
    alike: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
    for parts in family:
        alike.setdefault(parts[:place] + parts[place + 1 :], []).append(parts)
    found: dict[tuple[str, ...], list[str]] = {}
    for rest, group in alike.items():
        runs = _runs(int(parts[place]) for parts in group)
        if len(group) == 1 or len(runs) > MAX_RUNS:
            found |= {parts: family[parts] for parts in group}
        else:
            pattern = (*rest[:place], "{" + ",".join(runs) + "}", *rest[place:])
            found[pattern] = [name for parts in group for name in family[parts]]
    return found


def _runs(numbers: Iterable[int]) -> list[str]:
    steps = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in run] for _, run in steps]
    return [
        text for run in runs for text in ([f"{run[0]}..{run[-1]}"] if run[2:] else map(str, run))
    ]


def clipped(text: str, limit: int) -> str:
    """No longer than `limit`, with the mark that it was cut."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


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


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    amount = seconds * scale
    return f"{amount:,.{0 if amount >= 100 else 1 if amount >= 10 else 2}f} {unit}"


def magnitude(count: int) -> str:
    """As parameters and operations are quoted: 22.6 M."""
    for power, prefix in reversed(list(enumerate("kMGTP", 1))):
        if count >= 0.9995 * 1000**power and count >= 10_000:
            scaled = count / 1000**power if count < 1e300 else float("inf")
            return f"{scaled:#.3g}".rstrip(".") + f" {prefix}"
    return f"{count:,}"


def percent(error: float | None) -> str:
    if error is None:
        return ""
    if not isfinite(error):
        return "∞"
    return f"{100 * error:.{3 if error >= 0.99 else 2}g}%" if 1e-5 <= error < 10 else f"{error:.2g}"
