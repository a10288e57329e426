"""The steps that every command starts with."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable
from typing import TypeVar

from onnxdoctor.errors import DoctorError, UnreadableError
from onnxdoctor.inference import custom
from onnxdoctor.inference.analysis import analyse
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.lint import engine
from onnxdoctor.lint.rule import Subject
from onnxdoctor.model.findings import Finding, internal_error
from onnxdoctor.model.graph import Model
from onnxdoctor.model.reader import Source, read
from onnxdoctor.results import UNREADABLE_RULE, ModelResult, Pinnable
from onnxdoctor.settings import Settings

Result = TypeVar("Result", bound=ModelResult)


def examine(
    source: Source, settings: Settings, kind: type[Result], work: Callable[[Model, str], Result]
) -> Result:
    """Read a model and work on it. Whatever is wrong with it or with us becomes a diagnostic."""
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else "-"
    for file in settings.custom_ops:
        custom.load(file)
    try:
        return work(read(source), path)
    except DoctorError:
        raise
    except UnreadableError as error:
        finding = Finding(error.cause, error.cure, rule=UNREADABLE_RULE)
    except OSError as error:
        cause = f"the file cannot be read: {error.strerror or error}"
        finding = Finding(cause, "check the file and its permissions", rule=UNREADABLE_RULE)
    except Exception:  # noqa: BLE001 - the other models still get their turn
        finding = internal_error("examining the model", traceback.format_exc())
    return kind(path=path, diagnostics=engine.diagnose([finding], settings))


def subject_of(model: Model, settings: Settings) -> Subject:
    pins = Pins(settings.dims, settings.input_shapes)
    return Subject(analyse(model, pins, trust_declared=not settings.ignore_declared), settings)


def pinnable(subject: Subject) -> Pinnable:
    return Pinnable(tuple(subject.analysis.best.symbols.named), tuple(subject.model.main.inputs))
