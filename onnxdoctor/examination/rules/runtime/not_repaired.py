"""`repair` could not show that its result is right, so it wrote nothing.

The gate was not met, the time ran out, or nothing could be compared. The message gives the best
figure that was reached.

## How to mend it

Lower the gate, raise `--timeout`, or give real inputs with `--samples`. `--best-effort` writes the
best model that was found, and still exits 1.
"""

from onnxdoctor.core.rule import ERROR, Rule

NOT_REPAIRED = Rule(__name__, ERROR)
