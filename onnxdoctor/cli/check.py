"""`onnxdoctor check`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnxdoctor.cli import options
from onnxdoctor.cli.paths import READ, WRITTEN, WRITTEN_MODEL
from onnxdoctor.commands.usage import require_for_check
from onnxdoctor.report.view import View

if TYPE_CHECKING:
    from onnxdoctor.cli.job import Work
    from onnxdoctor.core.results import CheckResult
    from onnxdoctor.core.settings import Settings


@click.command("check")
@options.paths
@options.variant
@options.selection
@click.option("--weights", is_flag=True, help="Also read every weight, for NaN and Inf.")
@options.targets
@click.option(
    "--tracked", is_flag=True, help="Require git to track the external data, as the hook does."
)
@click.option("--fix", is_flag=True, help="Repair what can be repaired safely, in place.")
@click.option("--unsafe-fixes", is_flag=True, help="Also make the repairs that guess at intent.")
@click.option("--diff", is_flag=True, help="Show what --fix would change, and write nothing.")
@click.option(
    "-o", "--output", type=WRITTEN_MODEL, help="With --fix, write the model here instead."
)
@options.ignore_declared
@options.configuration
@options.gate
@click.option("--baseline", type=READ, help="Report only what this file does not have.")
@click.option("--write-baseline", type=WRITTEN, help="Record the findings in this file.")
@options.batch
@click.option("--no-cache", is_flag=True, help="Neither reuse earlier results nor keep these.")
@click.option(
    "--cache-dir",
    type=click.Path(path_type=Path, readable=False),
    metavar="FOLDER",
    envvar="ONNXDOCTOR_CACHE_DIR",
    help="Keep the cache here.",
)
@options.everything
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
    everything: bool,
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
    baselines = baseline, write_baseline
    require_for_check(fix=fix, unsafe=unsafe_fixes, diff=diff, output=output, baselines=baselines)
    if output:
        job.require_one_model("-o")
    elif fix and not diff and any(map(is_stream, job.models)):
        raise click.UsageError("standard input or a pipe cannot be fixed in place; add -o")
    recorded = baseline or write_baseline

    work: Work = _check
    if fix or diff:
        from onnxdoctor.commands.check import Fixing, check

        work = partial(check, fixing=Fixing(unsafe_fixes, diff, output, len(job.models) > 1))
    # Nothing can vouch for what custom operators import, or for the code on a cluster.
    uncached = no_cache or fix or diff or job.custom_ops or job.scheduler
    cache = None if uncached else Cache.at(cache_dir)
    run = partial(
        job.run, View("check", everything=everything), work, kind=CheckResult, cache=cache
    )
    if recorded is None:
        ctx.exit(run())

    from onnxdoctor.batch.baseline import Baseline

    if baseline:
        ctx.exit(run(review=Baseline.read(baseline).without_known))
    new = Baseline.to_update(recorded)
    status = run(review=lambda result: new.adopt(result, job.settings(result.path)))
    new.write()
    click.echo(f"Wrote the baseline `{click.format_filename(recorded)}`.", err=True)
    ctx.exit(status)


def _check(source: str | bytes, settings: Settings) -> CheckResult:
    """Imports at the last moment, so that results from the cache never pay for onnx."""
    from onnxdoctor.commands.check import check

    return check(source, settings)
