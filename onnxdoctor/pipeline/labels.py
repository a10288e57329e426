"""The names of a model's classes."""

import ast
from contextlib import suppress

from onnxdoctor.pipeline.pipeline import Pipeline

MAX_METADATA = 1 << 20  # characters


def label_names(pipeline: Pipeline) -> dict[int, str]:
    """From config.json, or else from the metadata `names`, where Ultralytics writes a dict."""
    if labels := pipeline.settings.labels:
        return labels
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        listed = ast.literal_eval(pipeline.main.ends.metadata.get("names", "")[:MAX_METADATA])
        pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
        return {int(number): str(name) for number, name in pairs}
    return {}
