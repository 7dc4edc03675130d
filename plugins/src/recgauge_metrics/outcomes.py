"""The option that turns ratings into a yes-or-no outcome."""

from typing import Annotated

from recgauge_plugin import Option

Positive = Annotated[
    float | None, Option("The least rating that makes a row positive. If unset, every rating must be 0 or 1.")
]
