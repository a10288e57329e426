"""`onnxdoctor check`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from onnxdoctor.cli import options


def _rules(_ctx: click.Context, option: click.Parameter, given: Sequence[str]) -> tuple[str, ...]:
    names = tuple(name for text in given for name in text.replace(",", " ").split())
    if names:
        from onnxdoctor.lint import registry

        registry.validate(names, option.opts[0])
    return names


_rule_option = partial(click.option, metavar="RULES", multiple=True, callback=_rules)


@click.command("check")
@options.paths
@_rule_option("--select", help="Only these rules or families, comma-separated.")
@_rule_option("--extend-select", help="These rules or families too.")
@_rule_option("--ignore", help="Not these rules or families.")
@click.option("--weights", is_flag=True, help="Also read every weight, for NaN and Inf.")
@click.option(
    "--target",
    metavar="onnxruntime[==VERSION][:PROVIDER]",
    help="Say whether the model will load there.",
)
@click.option("--fix", is_flag=True, help="Repair what can be repaired safely, in place.")
@click.option("--unsafe-fixes", is_flag=True, help="Also make the repairs that guess at intent.")
@click.option("--diff", is_flag=True, help="Show what --fix would change, and write nothing.")
@click.option("-o", "--output", type=options.FILE, help="With --fix, write the model here instead.")
@options.ignore_declared
@options.configuration
@options.gate
@options.output()
@click.pass_context
def command(
    ctx: click.Context,
    *,
    select: tuple[str, ...],
    extend_select: tuple[str, ...],
    ignore: tuple[str, ...],
    target: str | None,
    fix: bool,
    unsafe_fixes: bool,
    diff: bool,
    output: Path | None,
    **shared: Any,
) -> None:
    """Find every fault, without running the model."""
    from onnxdoctor.cli.job import STDIN, Job
    from onnxdoctor.commands.check import Repair, check
    from onnxdoctor.settings import Selection, Target

    selection = Selection(select or None, extend_select, ignore)
    job = Job(selection=selection, target=Target.parse(target) if target else None, **shared)
    if (output and (diff or not fix)) or (unsafe_fixes and not (fix or diff)):
        raise click.UsageError("-o goes with --fix; --unsafe-fixes with --fix or --diff")
    if output:
        job.require_one_model("-o")
    elif fix and not diff and STDIN in job.models:
        raise click.UsageError("standard input cannot be fixed in place; add -o")
    repair = Repair(unsafe_fixes, diff, output) if fix or diff else None
    ctx.exit(job.run("check", partial(check, repair=repair)))
