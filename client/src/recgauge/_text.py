"""Makes a caller's text safe to print."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with control characters spelt out, so that none can move the cursor or recolour the screen."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
