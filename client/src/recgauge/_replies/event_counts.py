"""What became of the users and the events of an experiment that was sent as two tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EventCounts:
    """The fields of the EventCounts message. `unfinished` counts users, and those after it count events."""

    users: int
    users_without_events: int
    users_in_several_groups: int
    repeated_assignments: int
    until: str
    unfinished: int
    counted: int
    early: int
    late: int
    unassigned: int
    left_out: int
