"""An experiment as a warehouse holds it, and a slow, obvious way of making a log of it with a row for each user."""

import math
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

START = pd.Timestamp("2026-03-20", tz="UTC")  # Europe moves its clocks on 29 March.
DAY = pd.Timedelta(days=1)
TICK = pd.Timedelta(microseconds=1)


def warehouse(users=1500, seed=0):
    """Assignments and events, in no order, with repeats, strangers, idle users and events on every edge."""
    random = np.random.default_rng(seed)
    ids = random.choice(10**9, users + 50, replace=False)
    first = pd.DataFrame(
        {
            "user_id": ids[:users],
            "variant": random.choice(["A", "B"], users),
            "assigned_at": START + pd.to_timedelta(random.integers(0, 14 * 86400, users), "s"),
            "country": random.choice(["de", "fr", "jp"], users),
            "age": random.integers(18, 80, users),
        }
    )
    first.loc[:9, "assigned_at"] = [START + 11 * DAY + offset * TICK for offset in range(-5, 5)]
    again = first.sample(users // 4, random_state=seed)
    again = again.assign(assigned_at=again.assigned_at + 2 * DAY, country="moved")
    again.iloc[:6, 1] = again.variant[:6].map({"A": "B", "B": "A"})
    assignments = pd.concat([first, again]).sample(frac=1, random_state=seed, ignore_index=True)

    keenness = random.gamma(0.8, 8, len(ids))
    who = np.repeat(ids, random.poisson(keenness))
    when = START + pd.to_timedelta(random.integers(-12 * 86400, 21 * 86400, len(who)), "s")
    frames = [pd.DataFrame({"user_id": who, "timestamp": when})]
    for edge in (-5 * DAY, 0 * DAY, 7 * DAY):
        for offset in (-TICK, 0 * TICK, TICK):
            some = first.sample(40, random_state=random)
            frames.append(pd.DataFrame({"user_id": some.user_id, "timestamp": some.assigned_at + edge + offset}))
    frames.append(pd.DataFrame({"user_id": ids[20:30], "timestamp": START + 18 * DAY}))
    events = pd.concat(frames).sample(frac=1, random_state=seed, ignore_index=True)
    events["event"] = random.choice(["view", "click", "purchase"], len(events), p=[0.5, 0.3, 0.2])
    events["revenue"] = np.where(events.event == "purchase", random.lognormal(2, 1, len(events)).round(2), np.nan)
    events["ms"] = random.integers(20, 900, len(events))
    events["page"] = random.choice(["home", "cart"], len(events))
    return assignments, events


def per_user_log(assignments, events, window=None, until=None, lookback=None):
    """The log, and what became of the users and the events."""
    until = until or max(assignments.assigned_at.max(), events.timestamp.max())
    rows_of, events_of = defaultdict(list), defaultdict(list)
    for row in assignments.itertuples():
        rows_of[row.user_id].append(row)
    for event in events.itertuples():
        events_of[event.user_id].append(event)
    counts, log = Counter(), []
    counts["unassigned"] = sum(len(own) for user, own in events_of.items() if user not in rows_of)
    for user, rows in rows_of.items():
        first, own = min(rows, key=lambda row: row.assigned_at), events_of[user]
        start, groups = first.assigned_at, {row.variant for row in rows if row.assigned_at <= until}
        counts["repeated_assignments"] += len(rows) - 1
        if start + (window or 0 * DAY) > until:
            counts.update(unfinished=1, left_out=len(own))
            continue
        early = [event for event in own if event.timestamp < start]
        late = [event for event in own if (event.timestamp >= start + window if window else event.timestamp > until)]
        counted = [event for event in own if event not in early and event not in late]
        before = [event for event in early if not lookback or event.timestamp >= start - lookback]
        if len(groups) > 1:
            counts.update(users_in_several_groups=1, left_out=len(own))
        else:
            counts.update(users=1, users_without_events=not counted)
            counts.update(counted=len(counted), early=len(early), late=len(late))
        outcomes = _outcomes(counted) | {f"{name}_before": value for name, value in _outcomes(before).items()}
        known = {"user": user, "country": first.country, "age": first.age}
        log += [{**known, "group": group, **outcomes} for group in groups]
    return pd.DataFrame(log), counts


def _outcomes(events):
    waits = [event.ms for event in events]
    return {
        "revenue": math.fsum(event.revenue for event in events if event.event == "purchase"),
        **{kind: sum(event.event == kind for event in events) for kind in ("view", "click", "purchase")},
        "events": len(events),
        "ms": sum(waits),
        "slowest": max(waits, default=0),
        "usual": sum(waits) / max(len(waits), 1),
    }
