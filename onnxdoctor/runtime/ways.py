"""Turns the options --backend, --provider, --optimization and --threads into backends."""

from collections.abc import Sequence
from itertools import product

from onnxdoctor.core.target_names import TargetName, provider_name
from onnxdoctor.runtime.backend import DEFAULT, NAMES, Backend, backend_named
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import series


def backends_of(
    names: Sequence[str], providers: Sequence[str], levels: Sequence[str], threads: int | None
) -> tuple[Backend, ...]:
    """Returns a backend for each combination of the options. The caller sets `custom_ops`.

    A runtime that is not on this machine yet is fetched, since the user has asked for it by name.
    """
    chosen = [backend_named(name) for name in names or (DEFAULT,)]
    given: dict[str, Sequence[object]] = {
        "provider": [*map(provider_name, providers)],
        "optimization": levels,
    }
    given = {
        key: values
        for key, values in (given | {"threads": [threads] if threads else []}).items()
        if values
    }
    for option in given:
        if not any(option in backend.options for backend in chosen):
            takers = (name for name in NAMES if option in backend_named(name).options)
            raise DoctorError(
                f"--provider, --optimization and --threads go with {series(takers, 'or')}"
            )
    ways = [dict(zip(given, way, strict=True)) for way in product(*given.values())]
    for backend in chosen:
        backend.fetch()
    return tuple(backend.tuned(**way) for backend in chosen for way in ways)


def backend_for(target: TargetName) -> Backend | None:
    """Returns the backend that matches the target, or None if it is not on this machine already."""
    if target.runtime not in NAMES:
        return None
    usual = backend_named(target.runtime)
    release = target.version and "{}.{}".format(*target.version)
    for backend in (usual, usual.tuned(release=release)):
        if backend.is_ready and target.is_met_by(backend.target):
            return backend
    return None


def one_backend(chosen: Sequence[Backend]) -> Backend:
    if len(chosen) != 1:
        raise DoctorError(
            "give --backend, --provider and --optimization once; `onnxdoctor diff` compares two"
        )
    return chosen[0]
