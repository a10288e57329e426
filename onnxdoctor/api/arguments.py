"""From keyword arguments to what the commands take, with the checks that click makes of options."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from math import inf, isfinite
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypeVar

from onnxdoctor.commands.guard import Access
from onnxdoctor.core import catalogue
from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.image_settings import image_settings
from onnxdoctor.core.settings import ImageSettings, Selection, Settings
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import did_you_mean, quoted

File: TypeAlias = "str | os.PathLike[str]"
Files: TypeAlias = "File | Iterable[File]"
Names: TypeAlias = "str | Iterable[str]"
Dims: TypeAlias = "Mapping[str, int] | None"
Shapes: TypeAlias = "Mapping[str, Sequence[int]] | None"
Image: TypeAlias = "Mapping[str, Any] | None"

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_FLAG = re.compile(r"(?<!\S)--([a-z][a-z0-9-]*)")
_KEYWORDS = {"input": "inputs", "dim": "dims", "input-shape": "input_shapes"}


def in_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Wrong usage is told in the caller's words: `test_data`, and not --test-data."""

    def keyword(flag: re.Match[str]) -> str:
        name = _KEYWORDS.get(flag[1], flag[1].replace("-", "_"))
        return f"`{name}`" if name in function.__annotations__ else flag[0]

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except DoctorError as error:
            raise DoctorError(_FLAG.sub(keyword, str(error))) from error.__cause__

    return call


def names(given: Names | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def chosen(keyword: str, given: Names | None, choices: Collection[str]) -> tuple[str, ...]:
    for name in (found := names(given)):
        if name not in choices:
            hint = did_you_mean(str(name), choices) or f"; choose {quoted(choices, 'or')}"
            raise DoctorError(f"`{keyword}` cannot be {name!r}{hint}")
    return found


def number(keyword: str, given: float | None, least: float = 0, most: float = inf) -> float | None:
    if given is not None and not (
        isinstance(given, Real) and isfinite(given) and least <= float(given) <= most
    ):
        span = f"from {least:g} to {most:g}" if most < inf else f"of {least:g} or more"
        raise DoctorError(f"`{keyword}` must be a number {span}, not {given!r}")
    return None if given is None else float(given)


def whole(keyword: str, given: Any, least: int = 0) -> int:
    if not isinstance(given, Integral) or int(given) < least:
        raise DoctorError(f"`{keyword}` must be a whole number of {least} or more, not {given!r}")
    return int(given)


def file(keyword: str, given: File | None) -> Path | None:
    return None if given is None or given == "" else required_file(keyword, given)


def required_file(keyword: str, given: File) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise DoctorError(f"`{keyword}` must be a path, not {described(given)}")
    return Path(given)


def described(given: object) -> str:
    return "None" if given is None else f"a `{type(given).__name__}`"


def selection(select: Names | None, extend_select: Names, ignore: Names) -> Selection:
    layer = Selection(
        None if select is None else names(select), names(extend_select), names(ignore)
    )
    catalogue.validate((name for part in layer for name in part or ()), "in the selection")
    return layer


def settings(
    dims: Dims,
    shapes: Shapes,
    custom_ops: Files,
    fail_on: str | None = None,
    image: Image = None,
    **others: Any,
) -> Settings:
    try:
        sizes = {name: int(size) for name, size in (dims or {}).items()}
        pinned = {name: tuple(map(int, shape)) for name, shape in (shapes or {}).items()}
    except (AttributeError, TypeError, ValueError):
        raise DoctorError(
            "`dims` maps names to sizes, and `input_shapes` to lists of them"
        ) from None
    if any(size < 0 for size in (*sizes.values(), *(s for part in pinned.values() for s in part))):
        raise DoctorError("a pinned size must be 0 or more")
    files = [custom_ops] if isinstance(custom_ops, str | os.PathLike) else custom_ops
    (gate,) = chosen("fail_on", [fail_on or "error"], [*map(str, Severity)])
    return Settings(
        dims=sizes,
        input_shapes=pinned,
        custom_ops=tuple(map(Path, files)),
        fail_on=Severity(gate),
        image=_image(image or {}),
        excerpts=True,  # any result may be shown as a page, when its model is gone
        **others,
    )


def _image(given: Mapping[str, Any]) -> ImageSettings:
    if not isinstance(given, Mapping):
        raise DoctorError(f"`image` must be a dict, not {described(given)}")
    keys = chosen("image", given, ImageSettings._fields)
    return image_settings(given, {key: f"`image[{key!r}]`" for key in keys})


def reads(settings: Settings, *models: object) -> list[Access]:
    """For the guard. Raises DoctorError for what cannot be a model."""
    for model in models:
        if not isinstance(
            model, str | os.PathLike | bytes | bytearray | memoryview | pb.ModelProto
        ):
            raise DoctorError(f"a model is a path, bytes or a ModelProto, not {described(model)}")
    paths = [Path(model) for model in models if isinstance(model, str | os.PathLike)]
    return [
        *(Access(path, "the model", is_model=True) for path in paths),
        *(Access(path, "`custom_ops`") for path in settings.custom_ops),
    ]


def access(keyword: str, path: object, role: str | None = None, **how: bool) -> Iterator[Access]:
    """Nothing, unless it is a file's path."""
    if isinstance(path, Path):
        if how.get("is_model") and path.is_dir():
            raise DoctorError(f"`{keyword}` must name a file, and `{path}` is a folder")
        yield Access(path, f"`{keyword}`", role, **how)
