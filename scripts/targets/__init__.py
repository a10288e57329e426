"""Makes the tables of `--target` from real runtimes, and scores it against them."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / ".venv" / "runtimes"  # the runtimes, the cases and the answers; safe to delete
