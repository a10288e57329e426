"""The model's metadata holds paths from the machine that exported it.

Stack traces and doc strings can give away user names and the layout of a private project.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21], doc_string: "from /home/me/work/net.py">
g (float[3] x) => (float[3] y) {
  y = Relu (x)
}
```

## How to mend it

Clear them before publishing. The fix cuts each path down to its file name; it is unsafe because a
program may read that metadata.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.support.wording import plural

_PATH = re.compile(
    r"""(?<![\w/.:~-])(?:/(?:home|Users|root|mnt|tmp|opt|usr|var|srv|data|content|work\w*|scratch|app)/"""
    r"""|[A-Za-z]:[\\/]+(?=\w))(?:[^\s"'<>|:*?\\/]+[\\/]+)*(?=[\w-]+\.[A-Za-z]\w*\b(?![\\/]))"""
    r"""|(?<![\w/.:~-])/(?:home|Users)/[^\s"'/]+/"""
)


_search = lru_cache(maxsize=1 << 10)(_PATH.search)  # stack traces repeat


def _holders(model: Model) -> Iterator[tuple[Any, Node | None]]:
    yield model.proto, None
    for graph in model.graphs:
        yield graph.proto, None
        yield from ((node.proto, node) for node in graph.annotated)


def check(subject: Subject) -> Iterator[Finding]:
    found = []
    for proto, node in _holders(subject.model):
        texts = [proto.doc_string] + [entry.value for entry in proto.metadata_props[:]]
        if match := next(filter(None, map(_search, texts)), None):
            found.append((match[0], node, proto))
    if found:
        path, node, _ = found[0]
        yield Finding(
            LEAKED_PATH,
            f"metadata in {plural(len(found), 'place')} holds paths such as `{path}`",
            "clear them before you publish the model",
            node,
            detail=[proto for _, _, proto in found],
        )


def fix(_model: Model, findings: Sequence[Finding]) -> None:
    for proto in findings[0].detail:
        if proto.doc_string:
            proto.doc_string = _PATH.sub("", proto.doc_string)
        for entry in proto.metadata_props:
            entry.value = _PATH.sub("", entry.value)


LEAKED_PATH = Rule(__name__, WARNING, check=check, fix=fix, safe=False)
