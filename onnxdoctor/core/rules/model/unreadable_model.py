"""A file is not an ONNX model.

The message says what it is instead: a Git LFS pointer, a cut-off download, a web page, a
checkpoint of another framework, or text with a syntax error. This rule cannot be switched off.

## Example

```text
version https://git-lfs.github.com/spec/v1
oid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393
size 90387606
```

## How to mend it

Follow the help, which depends on the cause.
"""

from onnxdoctor.core.rule import ERROR, Rule

UNREADABLE_MODEL = Rule(__name__, ERROR)
