"""The `items` table, as metrics see it."""

from dataclasses import dataclass
from typing import cast

from recgauge_server.inputs.ground import Ground


@dataclass(frozen=True)
class Descriptions:
    """Implements `ItemDescriptions`."""

    ground: Ground


def descriptions_of(ground: Ground) -> Descriptions:
    """Every metric and system of a fold shares one, so that the table is parsed once."""
    return cast(Descriptions, ground.figures.setdefault("descriptions", Descriptions(ground)))
