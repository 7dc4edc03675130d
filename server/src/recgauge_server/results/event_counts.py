"""What became of the users and the events of an experiment that was sent as two tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EventCounts:
    """The counts of the EventCounts message, which experiment.proto explains."""

    users: int
    users_without_events: int
    unfinished: int
    users_in_several_groups: int
    repeated_assignments: int
    counted: int
    early: int
    late: int
    unassigned: int
    left_out: int
    until: str
