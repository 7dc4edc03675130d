"""What the checks need to know, in a form that adds up over folds and over parts of the users."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from recgauge_plugin import Flags


@dataclass
class Facts:
    sums: Counter[str] = field(default_factory=Counter)
    users: dict[str, Flags] = field(default_factory=dict)
    """Per user: whether something held in any fold."""
    items: dict[str, Flags] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    """What is the same in every part."""

    def add(self, **amounts: Any) -> None:
        self.sums.update({name: np.asarray(amount).item() for name, amount in amounts.items()})

    def absorb(self, other: "Facts") -> None:
        self.sums.update(other.sums)
        for own, theirs in ((self.users, other.users), (self.items, other.items)):
            own.update({name: flags | own.get(name, False) for name, flags in theirs.items()})
        self.notes = {**other.notes, **self.notes}

    def count_users(self, name: str) -> int:
        return int(np.count_nonzero(self.users[name]))
