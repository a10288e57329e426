"""`onnxdoctor run`."""

from __future__ import annotations

import click


@click.command("run")
def command() -> None:
    """Execute a model, and say which node went wrong."""
    raise click.UsageError("`run` is not built yet")
