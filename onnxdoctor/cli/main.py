"""The program's entry point. A command's module is imported only when it is called for."""

from __future__ import annotations

import gc
import sys
from importlib import import_module
from typing import Any

import click

from onnxdoctor import __version__
from onnxdoctor.errors import DoctorError

COMMANDS = ("check", "infer", "run", "diff", "reduce", "explain")
CANNOT_DO = 2
INTERRUPTED = 130


class Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"onnxdoctor.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        from onnxdoctor.report.text import printable

        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except DoctorError as error:
            message = str(error)
        except Exception as error:  # noqa: BLE001 - never a traceback
            message = f"onnxdoctor itself failed: {error!r}; please report it, with the command"
        click.echo(f"error: {printable(message)}", err=True)
        ctx.exit(CANNOT_DO)


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="onnxdoctor")
def program() -> None:
    """A doctor for ONNX models: every fault in one pass, at its cause, with a remedy."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a legacy encoding must not stop a report
            stream.reconfigure(errors="replace")
    gc.set_threshold(100_000)  # a large graph is many small objects, and none is garbage
    program(prog_name="onnxdoctor")
