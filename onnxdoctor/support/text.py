"""Where bytes become text."""

import json


def decode(content: bytes, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32, with a byte order mark or without. Raises UnicodeDecodeError."""
    return content.decode(json.detect_encoding(content), errors)
