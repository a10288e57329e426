"""The types of the options that name files. Each says how its file is used, for the guard."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from onnxdoctor.commands.guard import Access

STREAM = "-"
ON_WINDOWS = os.name == "nt"


class Used(click.Path):
    """`role` is "input" or "output" for values, which may be a folder."""

    def __init__(
        self,
        *,
        writes: bool,
        role: str | None = None,
        is_model: bool = False,
        may_be_folder: bool = False,
    ) -> None:
        super().__init__(
            exists=not writes,
            dir_okay=may_be_folder or role is not None,
            readable=not writes,
            path_type=Path,
        )
        self.writes, self.role, self.is_model = writes, role, is_model

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if self.writes and value == STREAM:
            if param and param.name == "output_file":
                return None
            self.fail("only the report can go to standard output", param, ctx)
        return super().convert(value, param, ctx)


READ, WRITTEN = Used(writes=False), Used(writes=True)
WRITTEN_MODEL = Used(writes=True, is_model=True)


def accesses(ctx: click.Context, *, writes: bool) -> Iterator[Access]:
    """The files that the options name."""
    from onnxdoctor.commands.guard import Access

    for option in ctx.command.params:
        kind, given = option.type, ctx.params.get(option.name or "")
        if isinstance(kind, Used) and kind.writes == writes:
            in_place = kind.is_model and bool(ctx.params.get("fix"))
            for path in given if isinstance(given, tuple) else filter(None, [given]):
                what, is_baseline = max(option.opts, key=len), option.name == "write_baseline"
                yield Access(path, what, kind.role, kind.is_model, in_place, is_baseline)
    for text in () if writes else ctx.params.get("named_inputs", ()):
        for cut in re.finditer("=", text):  # the name may have a `=` of its own
            if os.path.isfile(file := os.path.expanduser(text[cut.end() :])):
                yield Access(Path(file), "--input")


def expanded(
    _ctx: click.Context, _argument: click.Parameter, given: Sequence[str]
) -> tuple[str, ...]:
    """Windows has no shell to do this. click would do it to the values of options too."""
    if not ON_WINDOWS:
        return tuple(given)
    patterns = (os.path.expanduser(text) for text in given)
    return tuple(
        path
        for text in patterns
        for path in ([] if os.path.lexists(text) else sorted(glob(text, recursive=True))) or [text]
    )
