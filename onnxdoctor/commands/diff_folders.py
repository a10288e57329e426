"""`diff` of two exports' folders, or of two variants in one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, reduce

from onnxdoctor.commands.diff import Run, diff, open_model
from onnxdoctor.core.results import Pinnable
from onnxdoctor.core.settings import Settings
from onnxdoctor.diff.folders import as_one
from onnxdoctor.diff.results import DiffResult
from onnxdoctor.pipeline.choosing import paired


def diff_folders(
    paths: Sequence[str],
    variants: Sequence[str],
    settings_of: Callable[[str], Settings],
    pinned: Pinnable,
    run: Run | None,
) -> DiffResult:
    """Each graph is compared with its namesake. `pinned` are names that some graph must have."""
    chosen, has_two_ways = paired(paths, variants), bool(run and run.backends[1:])
    opened = cache(lambda path, _side: open_model(path, settings_of(path)))
    pairs = [(opened(a, 0), opened(b, 0 if has_two_ways else 1)) for a, b in chosen.pairs]
    known = [side.result.pinnable for pair in pairs for side in pair]
    if all(names is not None for names in known):
        reduce(Pinnable.merged, filter(None, known), Pinnable()).require(*pinned)
    # The answers come from all the graphs together, so only the last pair is asked for them.
    parts = [
        diff(*pair, settings_of(pair[0].result.path), run, with_answers=pair is pairs[-1])
        for pair in pairs
    ]
    return as_one(parts, chosen)
