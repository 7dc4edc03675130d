"""What the checks need to know, in a form that adds up over folds and over parts of the users."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from recgauge_plugin import Flags
from recgauge_server.arrays.placing import Placing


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


def merged_facts(parts: Sequence[Facts], users: Placing) -> Facts:
    facts = Facts()
    for part in parts:
        facts.absorb(dataclasses.replace(part, users={}))
    names = {name for part in parts for name in part.users}
    facts.users = {name: users.total([part.users.get(name) for part in parts]) for name in names}
    return facts
