"""`repair` of an export's folder: into a new variant beside the others, or into a new folder."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from onnxdoctor.commands.diff import Run, diff, open_model
from onnxdoctor.commands.kinds import MODEL_SUFFIXES
from onnxdoctor.commands.repair import RepairOptions, repair
from onnxdoctor.core.results import joined
from onnxdoctor.core.settings import Settings
from onnxdoctor.examination.rules.runtime.not_repaired import NOT_REPAIRED
from onnxdoctor.lint import engine
from onnxdoctor.model import reader, writer
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.choosing import graphs_of, one_graph
from onnxdoctor.pipeline.layout import (
    FIRST_STEPS,
    PLAIN,
    Folder,
    GraphFile,
    Part,
    folder_at,
    lead_of,
)
from onnxdoctor.pipeline.stages import stages_after_graph
from onnxdoctor.repair.blockwise.matrices import has_blocks
from onnxdoctor.repair.results import Figures, RepairOutcome, RepairResult
from onnxdoctor.support.errors import DoctorError, UnreadableError

_SETTINGS = re.compile(r"(?i).*\.(json|txt|jinja|model|spm|codes|md)|licen[cs]e|notice")


class Destination(NamedTuple):
    folder: Path | None  # a new one
    variant: str | None  # or else a new one of these, beside the others


def destination_of(
    model: object, output: Path | None, new_variant: str | None
) -> Destination | None:
    """None where one graph is written to one file, or nothing is written."""
    is_folder = isinstance(model, str | Path) and Path(model).is_dir()
    if new_variant is None:
        is_for_folder = is_folder and output and output.suffix.lower() not in MODEL_SUFFIXES
        return Destination(output, None) if is_for_folder else None
    if output or not is_folder:
        raise DoctorError(
            "--new-variant writes into the folder that is repaired, in the place of --output"
        )
    if new_variant == PLAIN or not re.fullmatch(r"[\w.-]+", new_variant):
        raise DoctorError(
            f"`{new_variant}` cannot be the name of a new variant; use letters and digits"
        )
    return Destination(None, new_variant)


def repair_folder(
    root: str,
    variant: str | None,
    to: Destination,
    settings_of: Callable[[str], Settings],
    options: RepairOptions,
) -> RepairResult:
    """Nothing is written unless every graph is verified, and no file is replaced."""
    graphs, folder = graphs_of(root, variant), folder_at(root)
    assert folder is not None
    if to.folder:  # it must be whole, though the variant may lack a half
        halves = (folder.partner(graphs[0], *parts) for parts in ([Part.ENCODER], FIRST_STEPS))
        graphs += (half for half in halves if half and half not in graphs)
    home, suffix = Path(folder.root), f"_{to.variant}" if to.variant else ""
    places = {g: Path(g.path).relative_to(home).with_name(f"{g.stem}{suffix}.onnx") for g in graphs}
    _require_new([to.folder] if to.folder else [home / place for place in places.values()])
    if (
        graphs[1:]
        and isinstance(options.reference, str | Path)
        and not Path(options.reference).is_dir()
    ):
        raise DoctorError(f"`{root}` has several graphs, so --reference must be a folder too")
    sizes = dict(zip(graphs, _shares(graphs, options.max_size), strict=True))
    try:
        with TemporaryDirectory(
            prefix=".onnxdoctor-", dir=(to.folder or home / "x").parent
        ) as temporary:
            draft, results = Path(temporary, "export"), []
            copies = [*_copy_settings(folder, draft)]
            for graph, place in places.items():
                (draft / place).parent.mkdir(parents=True, exist_ok=True)
                reference = _reference(folder, graph, options)
                own = options._replace(
                    output=draft / place, reference=reference, max_size=sizes[graph]
                )
                is_gated = reference or own.precision or own.speed
                own = own._replace(limits=own.limits if is_gated else ())
                results.append(repair(graph.path, settings_of(graph.path), own))
            lead = lead_of(graphs)
            whole = _as_one(root, results, results[graphs.index(lead)])
            if options.limits and graphs[1:] and all(result.written for result in results):
                right = str(_reference(folder, lead, options) or lead.path)
                whole = _held_together(
                    whole, right, str(draft / places[lead]), settings_of(lead.path), options
                )
            if not (
                all(result.written for result in results) and (whole.ok or options.best_effort)
            ):
                return whole
            written = _published(draft, copies, home, to)
    except OSError as error:
        raise DoctorError(f"cannot write `{to.folder or home}`: {error.strerror}") from None
    return replace(whole, written=written)


def _require_new(paths: Sequence[Path]) -> None:
    for path in (path for path in paths if path.exists() or path.is_symlink()):
        raise DoctorError(f"`{path}` exists already; choose another name, or remove it first")


def _reference(folder: Folder, graph: GraphFile, options: RepairOptions) -> reader.Source | None:
    """The graph's plain namesake: in the folder that --reference names, or else in its own."""
    given = options.reference
    if given is not None and not (isinstance(given, str | Path) and Path(given).is_dir()):
        return given
    others = (
        graphs_of(str(given), None) if given else [g for g in folder.graphs if g.variant == PLAIN]
    )
    return next((g.path for g in others if g.stem == graph.stem and g != graph), None)


def _shares(graphs: Sequence[GraphFile], total: int | None) -> list[int | None]:
    """The graphs with MatMulNBits share what the others leave, each by its present size."""
    if total is None:
        return [None] * len(graphs)
    try:
        models = [reader.read(graph.path) for graph in graphs]
    except UnreadableError as error:
        raise DoctorError(f"a graph of the folder is unreadable: {error.cause}") from None
    sizes = [(writer.stored_size(model), has_blocks(model)) for model in models]
    room, shared = total - sum(s for s, has in sizes if not has), sum(s for s, has in sizes if has)
    if not shared:
        raise DoctorError("--max-size is for a model with MatMulNBits; choose one with --variant")
    return [max(room * size // shared, 1) if has else None for size, has in sizes]


def _copy_settings(folder: Folder, draft: Path) -> Iterator[Path]:
    home = Path(folder.root)
    files = [
        f
        for place in folder.settings.places
        for f in Path(place).glob("*")
        if _SETTINGS.fullmatch(f.name)
    ]
    files += (
        f
        for stage in stages_after_graph(folder.settings)
        if stage.folder
        for f in (home / stage.folder).glob("*")
    )
    for file in filter(Path.is_file, files):
        (copy := draft / file.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
        yield shutil.copyfile(file, copy)


def _published(draft: Path, copies: Sequence[Path], home: Path, to: Destination) -> str:
    if to.folder:
        _require_new([to.folder])
        return str(draft.rename(to.folder))
    new = {
        f: home / f.relative_to(draft) for f in draft.rglob("*") if f.is_file() and f not in copies
    }
    _require_new([*new.values()])
    for file in sorted(new, key=lambda file: file.suffix == ".onnx"):  # a graph after its data
        file.rename(new[file])
    return str(home / f"*_{to.variant}.onnx")


def _as_one(root: str, results: Sequence[RepairResult], lead: RepairResult) -> RepairResult:
    """The sizes are those of all files, and the other figures those of the lead."""
    if not results[1:]:
        return replace(lead, written=None)

    def total(own: Figures | None, each: Sequence[Figures | None]) -> Figures | None:
        return own and own._replace(size=sum(found.size for found in each if found))

    outcome = max((result.outcome for result in results), key=[*RepairOutcome].index)
    steps = tuple(
        step._replace(change=f"in `{Path(result.path).name}`, {step.change}")
        for result in results
        for step in result.steps
    )
    after = total(lead.after or lead.before, [r.after or r.before for r in results])
    figures = (
        f"the size is that of all files, and the other figures are of `{Path(lead.path).name}`"
    )
    return replace(
        lead,
        path=root,
        diagnostics=joined(root, results).diagnostics,
        outcome=outcome,
        steps=steps,
        before=total(lead.before, [result.before for result in results]),
        after=after if steps else None,
        notes=(*dict.fromkeys(note for result in results for note in result.notes), figures),
        written=None,
        portrait=None,
    )


def _held_together(
    whole: RepairResult, right: str, cured: str, settings: Settings, options: RepairOptions
) -> RepairResult:
    """Each graph has met the gates beside the reference's others, and their errors add up."""
    how = Run(
        (options.backend,),
        options.source,
        limits=options.limits,
        blames=False,
        is_timed=False,
        progress=options.progress,
    )
    found = diff(open_model(right, settings), open_model(cured, settings), settings, how).task
    if found and not found.failures:
        return whole
    why = found.failures[0] if found else "their answers could not be compared"
    cure = "set a stricter gate, so that each graph leaves room for the other's errors"
    finding = Finding(
        NOT_REPAIRED, f"each graph meets the gate by itself, but together {why}", cure
    )
    diagnostics = (*engine.diagnose([finding], settings), *whole.diagnostics)
    return replace(whole, outcome=RepairOutcome.NOT_REPAIRED, diagnostics=diagnostics)


def repair_any(
    model: reader.Source,
    variant: str | None,
    new_variant: str | None,
    settings_of: Callable[[Any], Settings],
    options: RepairOptions,
) -> RepairResult:
    """A folder is repaired whole, unless the result is to be one file."""
    if to := destination_of(model, options.output, new_variant):
        return repair_folder(str(model), variant, to, settings_of, options)
    if isinstance(model, str | Path) and (variant or Path(model).is_dir()):
        path, folder = one_graph(str(model), variant), folder_at(str(model))
        assert folder is not None
        reference = None if options.expect else _reference(folder, folder.file(path), options)
        return repair(
            path, settings_of(path), options._replace(reference=reference or options.reference)
        )
    if variant:
        raise DoctorError("--variant chooses among the files of a folder, and none is named")
    return repair(model, settings_of(model), options)
