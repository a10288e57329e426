"""`onnxdoctor check`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnxdoctor.cli import options
from onnxdoctor.report.view import View

if TYPE_CHECKING:
    from onnxdoctor.cli.job import Work
    from onnxdoctor.core.results import CheckResult
    from onnxdoctor.core.settings import Settings


def _rules(_ctx: click.Context, option: click.Parameter, given: Sequence[str]) -> tuple[str, ...]:
    names = tuple(name for text in given for name in text.replace(",", " ").split())
    if names:
        from onnxdoctor.core import catalogue

        catalogue.validate(names, option.opts[0])
    return names


_rule_option = partial(
    click.option,
    metavar="RULES",
    multiple=True,
    callback=_rules,
    shell_complete=options.complete_rules,
)


@click.command("check")
@options.paths
@_rule_option("--select", help="Only these rules or families, comma-separated.")
@_rule_option("--extend-select", help="These rules or families too.")
@_rule_option("--ignore", help="Not these rules or families.")
@click.option("--weights", is_flag=True, help="Also read every weight, for NaN and Inf.")
@options.targets
@click.option("--fix", is_flag=True, help="Repair what can be repaired safely, in place.")
@click.option("--unsafe-fixes", is_flag=True, help="Also make the repairs that guess at intent.")
@click.option("--diff", is_flag=True, help="Show what --fix would change, and write nothing.")
@click.option("-o", "--output", type=options.FILE, help="With --fix, write the model here instead.")
@options.ignore_declared
@options.configuration
@options.gate
@click.option(
    "--baseline", type=options.EXISTING_FILE, help="Report only what this file does not have."
)
@click.option("--write-baseline", type=options.FILE, help="Record the findings in this file.")
@options.batch
@click.option("--no-cache", is_flag=True, help="Neither reuse earlier results nor keep these.")
@click.option(
    "--cache-dir",
    type=click.Path(path_type=Path, readable=False),
    metavar="FOLDER",
    envvar="ONNXDOCTOR_CACHE_DIR",
    help="Keep the cache here.",
)
@options.output("check")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    *,
    select: tuple[str, ...],
    extend_select: tuple[str, ...],
    ignore: tuple[str, ...],
    fix: bool,
    unsafe_fixes: bool,
    diff: bool,
    output: Path | None,
    baseline: Path | None,
    write_baseline: Path | None,
    no_cache: bool,
    cache_dir: Path | None,
    **shared: Any,
) -> None:
    """Find every fault, without running the model."""
    from onnxdoctor.batch.cache import Cache
    from onnxdoctor.batch.discover import is_stream
    from onnxdoctor.cli.job import Job
    from onnxdoctor.core.results import CheckResult
    from onnxdoctor.core.settings import Selection

    selection = Selection(select or None, extend_select, ignore)
    job = Job(selection=selection, **shared)
    if (output and (diff or not fix)) or (unsafe_fixes and not (fix or diff)):
        raise click.UsageError("-o goes with --fix; --unsafe-fixes with --fix or --diff")
    if output:
        job.require_one_model("-o")
    elif fix and not diff and any(map(is_stream, job.models)):
        raise click.UsageError("standard input or a pipe cannot be fixed in place; add -o")
    if baseline and write_baseline:
        raise click.UsageError("--baseline and --write-baseline exclude each other")
    recorded = baseline or write_baseline
    if recorded and job.output_file and recorded.resolve() == job.output_file.resolve():
        raise click.UsageError(f"the report would overwrite the baseline `{recorded}`")

    work: Work = _check
    if fix or diff:
        from onnxdoctor.commands.check import Repair, check

        work = partial(check, repair=Repair(unsafe_fixes, diff, output))
    # Nothing can vouch for what custom operators import, or for the code on a cluster.
    uncached = no_cache or fix or diff or job.custom_ops or job.scheduler
    cache = None if uncached else Cache.at(cache_dir)
    run = partial(job.run, View("check"), work, kind=CheckResult, cache=cache)
    if recorded is None:
        ctx.exit(run())

    from onnxdoctor.batch.baseline import Baseline

    if baseline:
        ctx.exit(run(review=Baseline.read(baseline).without_known))
    new = Baseline.to_update(recorded)
    status = run(review=new.adopt)
    new.write()
    click.echo(f"Wrote the baseline `{click.format_filename(recorded)}`.", err=True)
    ctx.exit(status)


def _check(source: str | bytes, settings: Settings) -> CheckResult:
    """Imports at the last moment, so that results from the cache never pay for onnx."""
    from onnxdoctor.commands.check import check

    return check(source, settings)
