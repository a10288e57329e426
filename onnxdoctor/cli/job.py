"""One run of a command over its models: settings in, report and exit status out."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onnxdoctor.batch.discover import STDIN, discover
from onnxdoctor.cli import output
from onnxdoctor.cli.options import DEFAULT_TIMEOUT
from onnxdoctor.config import Configs
from onnxdoctor.diagnostics import Severity
from onnxdoctor.errors import DoctorError
from onnxdoctor.results import INTERNAL_RULE, ModelResult, Pinnable
from onnxdoctor.settings import Selection, Settings, Target

if TYPE_CHECKING:
    from onnxdoctor.report.terminal import Body

CLEAN, FINDINGS, CANNOT_DO = 0, 1, 2

Work = Callable[[str | bytes, Settings], ModelResult]


@dataclass
class Job:
    """Its fields are the shared options, under click's names for them."""

    paths: Sequence[str]
    output_format: str = "rich"
    output_file: Path | None = None
    dims: Mapping[str, int] = field(default_factory=dict)
    input_shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    custom_ops: tuple[Path, ...] = ()
    config: Path | None = None
    isolated: bool = False
    fail_on: str | None = None
    exit_zero: bool = False
    ignore_declared: bool = False
    weights: bool = False
    target: Target | None = None
    selection: Selection = field(default_factory=Selection)
    files_from: str | None = None
    exclude: tuple[str, ...] = ()
    force_exclude: bool = False
    shard: tuple[int, int] | None = None
    jobs: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    memory_limit: int | None = None
    scheduler: str | None = None

    @cached_property
    def _configs(self) -> Configs:
        if self.config and self.isolated:
            raise click.UsageError("--config and --isolated exclude each other")
        return Configs(self.config, isolated=self.isolated)

    @cached_property
    def models(self) -> list[str]:
        found = discover(self.paths, lambda path: self._configs.of(path).excludes(path))
        report = self.output_file
        if (
            report
            and report.exists()
            and any(Path(p).exists() and report.samefile(p) for p in found)
        ):
            raise DoctorError(f"the report would overwrite the model `{report}`")
        return found

    def settings(self, path: str) -> Settings:
        """The command line, laid over the configuration that applies to this path."""
        base, per_file = self._configs.of(Path(path)).settings_for(Path(path))
        return replace(
            base,
            selection=(*base.selection, self.selection, per_file),
            dims={**base.dims, **self.dims},
            input_shapes={**base.input_shapes, **self.input_shapes},
            target=self.target or base.target,
            weights=self.weights or base.weights,
            ignore_declared=self.ignore_declared,
            custom_ops=self.custom_ops,
            fail_on=Severity(self.fail_on or base.fail_on),
        )

    def require_one_model(self, option: str) -> None:
        if len(self.models) != 1:
            raise click.UsageError(f"{option} takes one model, and {len(self.models)} were found")

    def run(self, command: str, work: Work, body: Body | None = None) -> int:
        plan = [(path, self.settings(path)) for path in self.models]  # bad settings stop it early
        status = CLEAN

        def results() -> Iterator[ModelResult]:
            nonlocal status
            pinnable: Pinnable | None = None
            for index, (path, settings) in enumerate(plan, 1):
                result = work(sys.stdin.buffer.read() if path == STDIN else path, settings)
                status = max(status, self._status(result, settings))
                if result.pinnable is not None and (self.dims or self.input_shapes):
                    pinnable = result.pinnable.merged(pinnable or Pinnable())
                if index == len(plan) and pinnable is not None:
                    pinnable.require(self.dims, self.input_shapes)
                yield result

        plain = self.output_file is not None
        output.write(
            output.formatted(results(), command, self.output_format, body, plain=plain),
            self.output_file,
        )
        return status

    def _status(self, result: ModelResult, settings: Settings) -> int:
        if any(diagnostic.rule == INTERNAL_RULE for diagnostic in result.diagnostics):
            return CANNOT_DO
        failing = any(d.severity.reaches(settings.fail_on) for d in result.diagnostics)
        pending = bool(getattr(result, "diff", None))
        return FINDINGS if (failing or pending) and not self.exit_zero else CLEAN
