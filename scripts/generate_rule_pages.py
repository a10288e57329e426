"""Writes docs/rules/ from the rules' own files."""

from pathlib import Path

from onnxdoctor.core import catalogue
from onnxdoctor.report import rule_pages

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "rules"


def pages() -> dict[str, str]:
    entries = catalogue.rules()
    index = {"README.md": "".join(rule_pages.index(entries))}
    return index | {f"{entry.name}.md": rule_pages.page(entry) for entry in entries}


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for stale in FOLDER.glob("*.md"):
        stale.unlink()
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8", newline="\n")
