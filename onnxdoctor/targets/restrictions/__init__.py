"""Refusals that no single feature describes. The tables say where each one holds."""

from importlib import import_module

from onnxdoctor.targets.restrictions.registry import RESTRICTIONS

for _family in ("arithmetic", "layers", "layout", "windows"):
    import_module(f"{__name__}.{_family}")

__all__ = ["RESTRICTIONS"]
