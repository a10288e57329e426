"""Writes a table in the form that onnxdoctor/model/release_table.py reads."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from onnxdoctor.model.release_table import Release, load_table


class Fact(NamedTuple):
    section: str
    operator: str
    content: Any


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True)


def write_table(path: Path, source: str, facts: Mapping[str, Iterable[Fact]]) -> None:
    """`facts` are by release. One that holds in a run of releases takes one line."""
    releases = sorted(facts, key=Release.parse)
    spans: dict[tuple[str, str, str], list[list[str]]] = defaultdict(list)
    for before, release in zip([None, *releases], releases, strict=False):
        for key in {(f.section, f.operator, _compact(f.content)) for f in facts[release]}:
            if spans[key] and spans[key][-1][1] == before:
                spans[key][-1][1] = release
            else:
                spans[key].append([release, release])
    sections: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for (section, operator, content), runs in sorted(spans.items()):
        sections[section][operator] += (f'["{first}","{last}",{content}]' for first, last in runs)
    parts = [f'"source": {json.dumps(source)}', f'"releases": {json.dumps(releases)}']
    for section, operators in sections.items():
        entries = (f'"{name}": [\n ' + ",\n ".join(rows) + "]" for name, rows in operators.items())
        parts.append(f'"{section}": {{\n' + ",\n".join(entries) + "}")
    path.write_text("{\n" + ",\n".join(parts) + "\n}\n", "utf-8")
    load_table.cache_clear()
