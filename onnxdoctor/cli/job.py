"""One run of a command over its models: settings in, report and exit status out."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onnxdoctor.batch import discover
from onnxdoctor.batch.config import Config, Configs, matches
from onnxdoctor.batch.discover import STDIN
from onnxdoctor.batch.dispatcher import Dispatcher, cores, is_light
from onnxdoctor.batch.task import Batch, Task, Work
from onnxdoctor.cli import output
from onnxdoctor.cli.paths import accesses
from onnxdoctor.commands.guard import Access, guard
from onnxdoctor.core.results import ModelResult, Pinnable
from onnxdoctor.core.rules.model.internal_error import INTERNAL_ERROR
from onnxdoctor.core.rules.model.not_written import NOT_WRITTEN
from onnxdoctor.core.settings import DEFAULT_TIMEOUT, ImageSettings, Selection, Settings
from onnxdoctor.core.target_names import TargetName
from onnxdoctor.report.formats import DRAWN
from onnxdoctor.report.progress import ProgressBar
from onnxdoctor.report.view import View
from onnxdoctor.support.errors import DoctorError

if TYPE_CHECKING:
    from onnxdoctor.batch.cache import Cache
    from onnxdoctor.batch.exports import Export

__all__ = ["CANNOT_DO", "CLEAN", "FINDINGS", "STDIN", "Job", "Work"]

CLEAN, FINDINGS, CANNOT_DO = 0, 1, 2

Review = Callable[[ModelResult], ModelResult]  # has the last word on a result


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
    tracked: bool = False
    targets: tuple[TargetName, ...] = ()
    selection: Selection = field(default_factory=Selection)
    files_from: str | None = None
    exclude: tuple[str, ...] = ()
    force_exclude: bool = False
    shard: tuple[int, int] | None = None
    jobs: int | None = None
    timeout: float | None = None  # None where the user set no limit
    memory_limit: int | None = None
    scheduler: str | None = None
    variant: str | None = None
    image: ImageSettings = field(default_factory=ImageSettings)

    def __post_init__(self) -> None:
        self._config_by_folder: dict[str, Config] = {}
        self._settings_by_folder: dict[str, Settings] = {}
        self._exports: Mapping[str, Export | None] = {}
        self._status = CLEAN

    @cached_property
    def _configs(self) -> Configs:
        if self.config and self.isolated:
            raise click.UsageError("--config and --isolated exclude each other")
        return Configs(self.config, isolated=self.isolated)

    def _config(self, path: str) -> Config:
        folder = os.path.dirname(path)
        if folder not in self._config_by_folder:
            self._config_by_folder[folder] = self._configs.of(Path(folder, "model"))
        return self._config_by_folder[folder]

    def _is_excluded(self, path: str) -> bool:
        config = self._config(path)
        by_option = bool(self.exclude) and matches(Path(path), self.exclude, self._root(path))
        return by_option or (bool(config.exclude) and config.excludes(Path(path)))

    def _root(self, path: str) -> Path:
        """What --exclude is relative to: here, or for a folder elsewhere, that folder."""
        whole = Path(os.path.abspath(path))
        roots = (Path(os.path.abspath(root)) for root in (os.curdir, *self.paths))
        return next((root for root in roots if root in whole.parents), Path())

    @cached_property
    def models(self) -> list[str]:
        if not self.paths and self.files_from is None:
            raise click.UsageError("Missing argument 'PATH...'.")
        if self.files_from == STDIN and STDIN in self.paths:
            raise click.UsageError("standard input cannot be both a model and --files-from")
        named = [*self.paths, *(discover.listed_in(self.files_from) if self.files_from else ())]
        found = discover.discover(named, self._is_excluded, force_exclude=self.force_exclude)
        self.guard(found)
        if self.variant or {*found} - {*named}:
            from onnxdoctor.batch.exports import exports_among

            self._exports = exports_among(found, {*named}, self.variant)
            found = [*self._exports]
        return discover.shard_of(found, *self.shard) if self.shard else found

    def guard(self, models: Iterable[str]) -> None:
        """Refuse an output that would cost a file. Asking for `models` does it."""
        ctx = click.get_current_context()

        def reads() -> Iterator[Access]:
            yield from accesses(ctx, writes=False)
            if self.files_from not in (None, STDIN):
                yield Access(Path(str(self.files_from)), "--files-from")
            for path in models:
                yield Access(
                    Path("/dev/stdin" if path == STDIN else path), "the model", is_model=True
                )
                yield from (Access(file, "the configuration") for file in self._config(path).files)

        guard(reads(), list(accesses(ctx, writes=True)))

    def require_files(self) -> None:
        """For a command that searches no folder."""
        for path in self.paths:
            if path != STDIN and os.path.isdir(path):
                raise DoctorError(f"`{path}` is a folder; name a model in it")
        _ = self.models

    def settings(self, path: str) -> Settings:
        """The command line, laid over the configuration that applies to this path."""
        config, folder = self._config(path), os.path.dirname(path)
        if config.per_file_ignores or folder not in self._settings_by_folder:
            own = Settings(
                selection=(self.selection,),
                dims=self.dims,
                input_shapes=self.input_shapes,
                targets=self.targets,
                weights=self.weights,
                tracked=self.tracked,
                ignore_declared=self.ignore_declared,
                excerpts=self.output_format in DRAWN,
                custom_ops=self.custom_ops,
                image=self.image,
            )
            self._settings_by_folder[folder] = config.under(own, Path(path), self.fail_on)
        settings, export = self._settings_by_folder[folder], self._exports.get(path)
        return replace(settings, folder_lead=export.lead) if export else settings

    def require_one_model(self, option: str) -> None:
        if len(self.models) != 1:
            raise click.UsageError(f"{option} takes one model, and {len(self.models)} were found")

    def report(self, subject: object, view: View) -> None:
        output.report(subject, self.output_format, view, self.output_file)

    def run(
        self,
        view: View,
        work: Work,
        *,
        kind: type[ModelResult] = ModelResult,
        cache: Cache | None = None,
        review: Review = lambda result: result,
        rounds: int = 1,
    ) -> int:
        """`kind` is the class of the results, for a model that is lost with its worker.

        `rounds` is how many times the work on one model may take the time limit.
        """
        for path in self.models:
            self._config(path)  # a bad one stops the job before it starts
        batch = Batch(
            view.command,
            work,
            kind,
            os.getcwd(),
            self.timeout or DEFAULT_TIMEOUT,
            self.memory_limit,
            rounds,
        )
        bar = ProgressBar(len(self.models))
        jobs = max(1, min(self.jobs or cores(), len(self.models)))
        dispatcher = Dispatcher(
            batch, self._needs_no_workers(), jobs, self.scheduler, cache, bar.update
        )
        with closing(dispatcher):
            results = self._judged(map(review, dispatcher.results(map(self._task, self.models))))
            try:
                output.report(results, self.output_format, view, self.output_file, bar.around)
            finally:
                bar.hide()
        return self._status

    def _needs_no_workers(self) -> bool:
        """Only a worker can be held to a limit, and code from --custom-ops may need one."""
        limited = self.memory_limit is not None or self.timeout is not None
        shared_out = len(self.models) > 1 and ((self.jobs or 1) > 1 or bool(self.custom_ops))
        return not (limited or shared_out or self.scheduler) and is_light(self.models)

    def _task(self, path: str) -> Task:
        content = discover.read_stream(path) if discover.is_stream(path) else None
        return Task(path, self.settings(path), content)

    def _judged(self, results: Iterable[ModelResult]) -> Iterator[ModelResult]:
        pinnable: Pinnable | None = None
        pinned = (self.dims or self.input_shapes) and not self.shard  # it may fit another shard
        for index, result in enumerate(results, 1):
            if export := self._exports.get(result.path):
                result = replace(result, folder=export.root)
            result = self._gated(result)
            if pinned and result.pinnable is not None:
                pinnable = result.pinnable.merged(pinnable or Pinnable())
            if index == len(self.models) and pinnable is not None:
                pinnable.require(self.dims, self.input_shapes)
            yield result

    def _gated(self, result: ModelResult) -> ModelResult:
        gate = self.settings(result.path).fail_on
        failing = any(diagnostic.fails(gate) for diagnostic in result.diagnostics)
        if result.has(INTERNAL_ERROR, NOT_WRITTEN):
            self._status = CANNOT_DO
        elif (failing or getattr(result, "diff", None)) and not self.exit_zero:
            self._status = max(self._status, FINDINGS)
            return replace(result, fails_gate=True)
        return result
