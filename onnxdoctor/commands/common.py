"""The steps that every command starts with."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable
from typing import TypeVar

from onnxdoctor.core.results import ModelResult, Pinnable
from onnxdoctor.core.rules.model.unreadable_model import UNREADABLE_MODEL
from onnxdoctor.core.settings import Settings
from onnxdoctor.inference import custom
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.lint import engine
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import reader
from onnxdoctor.model.findings import Finding, internal_error
from onnxdoctor.model.graph import Model
from onnxdoctor.model.reader import Source
from onnxdoctor.support.errors import DoctorError, UnreadableError
from onnxdoctor.support.log import log

Result = TypeVar("Result", bound=ModelResult)


def examine(
    source: Source,
    settings: Settings,
    kind: type[Result],
    work: Callable[[Model, str], Result],
    read: Callable[[Source], Model] = reader.read,
) -> Result:
    """Read a model and work on it. Whatever is wrong with it or with us becomes a diagnostic."""
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else "-"
    try:
        with custom.loaded(settings.custom_ops):
            model = read(source)
            log.info("read %s: %d nodes in its main graph", path, len(model.main.nodes))
            return with_excerpts(work(model, path), model, settings)
    except DoctorError:
        raise
    except UnreadableError as error:
        finding = Finding(UNREADABLE_MODEL, error.cause, error.cure)
    except OSError as error:
        cause = f"the file cannot be read: {error.strerror or error}"
        finding = Finding(UNREADABLE_MODEL, cause, "check the file and its permissions")
    except Exception:  # noqa: BLE001 - the other models still get their turn
        finding = internal_error("examining the model", traceback.format_exc())
    return kind(path=path, diagnostics=engine.diagnose([finding], settings))


def with_excerpts(
    result: Result, model: Model, settings: Settings, analysis: Analysis | None = None
) -> Result:
    """Adds what a page draws, if the settings ask for it and the result has none yet."""
    if not settings.excerpts or result.portrait:
        return result
    from onnxdoctor.commands.illustrate import illustrated

    return illustrated(result, model, settings, analysis)


def subject_of(model: Model, settings: Settings) -> Subject:
    pins = Pins.of(settings)
    return Subject(analyse(model, pins, trust_declared=not settings.ignore_declared), settings)


def pinnable(subject: Subject) -> Pinnable:
    return Pinnable(tuple(subject.analysis.sizes), tuple(subject.model.main.inputs))


def folder_findings(subject: Subject, path: str) -> tuple[list[Finding], set[str]]:
    """What does not fit in the folder that the model was named by, and the files that show it."""
    if subject.settings.folder_lead is None:
        return [], set()
    from onnxdoctor.pipeline.member import Member

    member = Member.of(subject, path)
    return (member.findings(), member.consulted()) if member else ([], set())
