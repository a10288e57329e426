"""`onnxdoctor reduce`."""

import click


@click.command("reduce")
def command() -> None:
    """Not built yet."""
