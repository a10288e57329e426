"""Where bytes become text."""

import json


def decode(content: bytes, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32, with a byte order mark or without. Raises UnicodeDecodeError."""
    return content.decode(json.detect_encoding(content), errors)


def is_encodable(name: str) -> bool:
    """False for a file's name that is not UTF-8."""
    return name.encode(errors="ignore").decode() == name
