"""`onnxdoctor explain`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from onnxdoctor.cli import options


@click.command("explain")
@click.argument("rule", required=False, shell_complete=options.complete_rules)
@options.configuration
@options.output("markdown")
def command(rule: str | None, output_format: str, output_file: Path | None, **_unused: Any) -> None:
    """Print one rule's page, or list the rules, or those of a family."""
    from onnxdoctor.cli import output
    from onnxdoctor.lint import registry
    from onnxdoctor.report import explained

    registry.validate([rule] if rule else [], "explain")
    entries = [
        registry.entry(n)
        for n in registry.families()
        if registry.closeness(n, [rule or registry.ALL])
    ]
    text = explained.render(
        entries, output_format, single=rule in registry.families(), plain=output_file is not None
    )
    output.write([text], output_file)
