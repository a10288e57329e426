"""Facts about the releases of a runtime. scripts/targets/ writes the files, and nobody edits them.

A file has a `source`, its `releases`, and sections. A section maps an operator to rows of
`[first release, last release, fact]`.
"""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple


class Release(NamedTuple):
    major: int
    minor: int

    @staticmethod
    @cache
    def parse(text: str) -> Release:
        return Release(*map(int, text.split(".")[:2]))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


class ReleaseTable:
    def __init__(self, content: dict[str, Any]) -> None:
        self._content = content
        self.source: str = content["source"]
        self.releases = [Release.parse(text) for text in content["releases"]]

    def nearest(self, wanted: Release | None) -> Release:
        """The first that is no earlier, since a later one lacks the least. Else the newest."""
        later = (release for release in self.releases if wanted and release >= wanted)
        return next(later, self.releases[-1])

    def operators(self, section: str) -> list[str]:
        return list(self._content.get(section, ()))

    def facts(self, section: str, operator: str, release: Release) -> list[Any]:
        return [
            fact
            for first, last, fact in self._content.get(section, {}).get(operator, ())
            if Release.parse(first) <= release <= Release.parse(last)
        ]


@cache
def load_table(path: Path) -> ReleaseTable:
    return ReleaseTable(json.loads(path.read_bytes()))


def operator_key(domain: str, name: str) -> str:
    return f"{domain}.{name}" if domain else name
