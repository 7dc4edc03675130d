"""Which table of a request is meant."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class TableKey:
    """A kind of table, such as "recommendations", and the system or group that it belongs to, if any."""

    kind: str
    system: str | None = None

    def __str__(self) -> str:
        """The table's name in errors, as in `recommendations "new"`."""
        if self.system is None:
            return self.kind
        return f"{self.kind} {json.dumps(self.system, ensure_ascii=False)}"
