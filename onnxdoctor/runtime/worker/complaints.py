"""Makes a runtime's error message readable."""

import re

MAX_LENGTH = 400

_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : "
    r"|Non-zero status code returned while running \S+ node\. Name:'.*?' Status Message: "
    r"|Exception during initialization: "
    r"|Node \(\S*\) Op \(\S+\) |\[(Shape|Type)InferenceError\] | with name ''"
    # A C++ file and line, with the signature or the failed assertion that may follow.
    r"|\S+\.(?:cc|cpp|h|cu):\d+ (?:[^\n]*? was false\. "
    r"|[^\n(]*?::[^\n(]*\((?:[^()]|\([^()]*\))*\)(?: const)?(?: \[with [^\]]*\])? |\w+ )?"
)


def tidy(error: BaseException) -> str:
    while error.__cause__ is not None:
        error = error.__cause__
    text = " ".join(_NOISE.sub("", str(error)).split()).rstrip(".")
    if not text or isinstance(error, KeyError):
        text = f"{type(error).__name__} {text}".strip()
    return text if len(text) <= MAX_LENGTH else text[:MAX_LENGTH] + "…"


def gist(complaint: str) -> str:
    """Returns a message without its names and numbers, which change when a model is reduced."""
    return re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"|\([^)]*\)|\d+", "", complaint)
