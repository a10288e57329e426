"""The program's entry point. A command's module is imported only when it is called for."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from typing import Any

import click

from onnxdoctor.cli import interrupts, streams
from onnxdoctor.cli.help import Documented, write_examples
from onnxdoctor.support import collector, onnx_shortcut
from onnxdoctor.support.errors import DoctorError

COMMANDS = ("check", "infer", "run", "diff", "reduce", "repair", "explain")
CANNOT_DO = 2
INTERRUPTED = 130


class Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return Documented(import_module(f"onnxdoctor.cli.{cmd_name}").command)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples("", formatter)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with interrupts.orderly():
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt as interrupt:
            ctx.exit(getattr(interrupt, "exit_status", INTERRUPTED))
        except DoctorError as error:
            message = str(error)
        except Exception as error:  # noqa: BLE001 - never a traceback
            message = f"onnxdoctor itself failed: {error!r}; please report it, with the command"
        from onnxdoctor.support.text import printable

        click.echo(f"error: {printable(message)}", err=True)
        raise click.exceptions.Exit(CANNOT_DO)


def _show_version(ctx: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        from onnxdoctor.batch.versions import versions

        own, *libraries = (f"{name} {version}" for name, version in versions().items())
        click.echo(f"{own} ({', '.join(libraries)}, Python {sys.version.split()[0]})")
        ctx.exit()


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the versions of onnxdoctor, onnx and onnxruntime.",
)
def program() -> None:
    """A doctor for ONNX models: every fault in one pass, at its cause, with a remedy."""


def main() -> None:
    streams.prepare()
    onnx_shortcut.allow()
    collector.tune()
    # Importing numpy starts threads that spin for a tenth of a second, here and in each worker.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    program(prog_name="onnxdoctor", windows_expand_args=False)
