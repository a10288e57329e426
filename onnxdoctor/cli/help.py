"""`--help` with grouped options and examples, for any command."""

from __future__ import annotations

import re

import click

from onnxdoctor.cli.manual import EXAMPLES, GROUPS

SHOWN_EXAMPLES = 2
WIDEST_TERM = 26  # a longer option has its text on the next line


def option_groups(command: click.Command, ctx: click.Context) -> dict[str, list[click.Option]]:
    group_of = {name: title for title, names in GROUPS.items() for name in names.split()}
    groups: dict[str, list[click.Option]] = {title: [] for title in ("Options", *GROUPS)}
    for option in command.get_params(ctx):
        if isinstance(option, click.Option) and not option.hidden:
            groups[group_of.get(max(option.opts, key=len), "Options")].append(option)
    return {title: options for title, options in groups.items() if options}


def write_examples(command: str, formatter: click.HelpFormatter) -> None:
    with formatter.section("Examples"):
        for purpose, arguments in EXAMPLES[command][:SHOWN_EXAMPLES]:
            formatter.write(f"  # {purpose}\n  onnxdoctor {arguments}\n")  # unwrapped, to be copied


class Documented(click.Command):
    """Takes over a plain command, so that its file need know nothing of this."""

    def __init__(self, plain: click.Command) -> None:
        vars(self).update(vars(plain))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, options in option_groups(self, ctx).items():
            with formatter.section(title):
                records = (help_record(option, ctx) for option in options)
                rows = [(term.ljust(WIDEST_TERM), text) for term, text in records]  # groups line up
                formatter.write_dl(rows, col_max=WIDEST_TERM)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(self.name or "", formatter)


def help_record(option: click.Option, ctx: click.Context) -> tuple[str, str]:
    """Without click's `[1<=x<=1024]`: the error for a wrong value says that well enough."""
    term, text = option.get_help_record(ctx) or ("", "")
    return term, re.sub(r"  \[[-0-9.<=]*x[-0-9.<=>]+\]$", "", text)
