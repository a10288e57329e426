"""Which options go together: the same on the command line and in Python."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from onnxdoctor.support.errors import DoctorError

if TYPE_CHECKING:
    from onnxdoctor.commands.diff import Run
    from onnxdoctor.commands.reduce import Request
    from onnxdoctor.runtime.options import InputSource, Watch

LEVELS = ("interface", "structure", "weights", "names", "metadata", "outputs")
FAIL_ON = ("interface", "structure", "weights")
FAIL_ON_WITH_RUN = ("interface", "outputs")
NO_LEVEL = "none"
HUB = "hf:"
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


def require_for_check(
    *, fix: bool, unsafe: bool, diff: bool, output: object, baselines: tuple[object, object]
) -> None:
    if (output and (diff or not fix)) or (unsafe and not (fix or diff)):
        raise DoctorError("--output goes with --fix; --unsafe-fixes with --fix or --diff")
    if all(baselines):
        raise DoctorError("--baseline and --write-baseline exclude each other")


def require_for_run(source: InputSource, watch: Watch, *, test_data: bool) -> None:
    if test_data and (source.is_given or watch.expect):
        raise DoctorError("--test-data brings its own inputs and expected outputs; give no others")
    if (source.samples or source.texts[1:]) and watch.expect:
        raise DoctorError("--expect is for one set of inputs, so it excludes --samples")
    for option, value in watch.tolerance._asdict().items():
        if value is not None and not (watch.expect or test_data):
            raise DoctorError(f"--{option} goes with --expect or --test-data")


def is_source(model: object) -> bool:
    """Whether it names a checkpoint of transformers: `hf:NAME`, or a folder with such weights."""
    if not isinstance(model, str | PathLike):
        return False
    path = Path(model)
    if not path.exists():
        return isinstance(model, str) and model.startswith(HUB)
    has_weights = any(any(path.glob(pattern)) for pattern in _WEIGHTS)
    return has_weights and (path / "config.json").is_file()


def runs_in_diff(
    named: Sequence[object],
    variants: Sequence[str],
    how: Run,
    fail_on: Collection[str],
    *,
    run: bool,
) -> bool:
    """Whether the models are run: two ways, two variants and a folder's inputs imply it."""
    has_folder = any(isinstance(model, str | PathLike) and Path(model).is_dir() for model in named)
    if variants and not has_folder:
        raise DoctorError("--variant chooses among the files of a folder, and none is named")
    run = (
        run
        or len(named) == 1
        or is_source(named[0] if named else None)
        or len(variants) == 2
        or (has_folder and how.source.is_given)
    )
    _require_for_diff(2 if len(named) == 1 and variants[1:] else len(named), how, fail_on, run=run)
    return run


def _require_for_diff(models: int, how: Run, fail_on: Collection[str], *, run: bool) -> None:
    twice = "--backend, --provider or --optimization twice"
    if models not in (1, 2) or (models == 1 and len(how.backends) != 2):
        raise DoctorError(
            f"give two models, a folder and --variant twice, or one model and one of {twice}"
        )
    if models == 2 and len(how.backends) != 1:
        raise DoctorError(f"two models run in the same way; {twice} goes with one model")
    if models == 1 and len({*how.backends}) == 1:
        raise DoctorError("the two ways are the same")
    if not run and (
        how._replace(progress=type(how)().progress) != type(how)() or "outputs" in fail_on
    ):
        raise DoctorError("inputs, backends, tolerances, gates and --fail-on outputs go with --run")


def require_for_reduce(request: Request) -> None:
    backends = request.run.backends
    if len(backends) > 2 or len({*backends}) < len(backends):
        raise DoctorError("a disagreement is between two different ways to run")
    asked = (request.test is not None, len(backends) == 2, bool(request.fault or request.rule))
    if sum(asked) > 1:
        raise DoctorError("choose one fault: --test, two ways to run, or --fault and --rule")
    if request.match is not None and request.test is None:
        raise DoctorError("--match goes with --test")
    if request.run.tolerance != (None, None) and len(backends) != 2:
        raise DoctorError("--rtol and --atol go with two ways to run")
