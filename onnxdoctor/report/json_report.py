"""The JSON document."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from onnxdoctor.results import ModelResult

SCHEMA_VERSION = 1


def dumps(content: Any) -> str:
    return json.dumps(content, allow_nan=False)


def render(
    results: Iterable[ModelResult], command: str, extra: Mapping[str, Any] | None = None
) -> Iterator[str]:
    """One model a line. Nothing is written until all are in, so there is never half a document."""
    models = ",\n".join(dumps(result.to_json()) for result in results)
    head = dumps({"schema_version": SCHEMA_VERSION, "command": command, **(extra or {})})
    yield f'{head[:-1]}, "models": [\n{models}\n]}}\n'
