"""What a split shows."""

from recgauge._replies.split import SplitReply
from recgauge._show.blocks import Block, Remark, Sheet, checks
from recgauge._show.reading import reading


def blocks(split: SplitReply) -> list[Block]:
    records, folds = split._records(), split.reply.folds
    headers = {"part": "part", "rows": "rows", "users": "users", "items": "items"}
    if len(folds) > 1:
        headers = {"fold": "fold", **headers}
    if all(record["first_date"] for record in records):
        headers |= {"first_date": "from", "last_date": "to"}
    elif records[0]["first_time"]:
        headers |= {"first_time": "from", "last_time": "to"}
    options = ", ".join(f"{name}={value}" for name, value in split.options.items() if name != "strategy")
    shown: list[Block] = [
        Remark(f"Split by {split.options['strategy']}, with {options}."),
        Sheet("", list(headers.values()), [[record[name] for name in headers] for record in records]),
    ]
    for number, fold in enumerate(folds):
        lines = [f"Rows dropped as {cause}: {rows:,}." for cause, rows in sorted(fold.dropped.items())]
        if fold.users_too_short:
            lines.append(f"Users too short to split, left in train: {fold.users_too_short:,}.")
        if lines:
            prefix = f"Fold {number}. " if len(folds) > 1 else ""
            shown.append(Remark(prefix + " ".join(lines)))
    return shown + reading(split.reply.provenance) + checks(split)
