"""`onnxdoctor explain`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from onnxdoctor.cli import options
from onnxdoctor.cli.paths import accesses
from onnxdoctor.report.view import View


@click.command("explain")
@click.argument("rule", required=False, shell_complete=options.complete_rules)
@options.ignored_by_explain
@options.output("explain")
def command(rule: str | None, output_format: str, output_file: Path | None, **_unused: Any) -> None:
    """Print one rule's page, or list the rules, or those of a family."""
    from onnxdoctor.cli import output
    from onnxdoctor.commands.guard import guard
    from onnxdoctor.core import catalogue

    guard([], list(accesses(click.get_current_context(), writes=True)))
    catalogue.validate([rule] if rule else [], "explain")
    entries = [
        catalogue.named(n)
        for n in catalogue.families()
        if catalogue.closeness(n, [rule or catalogue.ALL])
    ]
    output.report(
        entries, output_format, View("explain", brief=rule not in catalogue.families()), output_file
    )
