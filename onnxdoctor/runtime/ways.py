"""The ways to run a model that a user's choices add up to."""

from collections.abc import Sequence
from itertools import product

from onnxdoctor.core.target_names import provider_name
from onnxdoctor.runtime.backend import DEFAULT, NAMES, Backend, backend_named
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import series


def backends_of(
    names: Sequence[str], providers: Sequence[str], levels: Sequence[str], threads: int | None
) -> tuple[Backend, ...]:
    """One for each way that is asked for. `custom_ops` is for the caller to fill in."""
    chosen = [backend_named(name) for name in names or (DEFAULT,)]
    given: dict[str, Sequence[object]] = {
        "provider": [*map(provider_name, providers)],
        "optimization": levels,
    }
    given = {
        key: values
        for key, values in (given | {"threads": [threads] * bool(threads)}).items()
        if values
    }
    for option in given:
        if not any(option in backend.options for backend in chosen):
            takers = (name for name in NAMES if option in backend_named(name).options)
            raise DoctorError(
                f"--provider, --optimization and --threads go with {series(takers, 'or')}"
            )
    ways = [dict(zip(given, way, strict=True)) for way in product(*given.values())]
    return tuple(backend.tuned(**way) for backend in chosen for way in ways)


def one_backend(chosen: Sequence[Backend]) -> Backend:
    if len(chosen) != 1:
        raise DoctorError(
            "give --backend, --provider and --optimization once; `onnxdoctor diff` compares two"
        )
    return chosen[0]
