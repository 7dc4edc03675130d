import numpy as np
import pandas as pd

from tests.server.checks.lists.cases import NAMED, NUMBERED, Case

_RANDOM = np.random.default_rng(4)
_FLAGS = {f"genre_{name}": _RANDOM.integers(2, size=150) for name in "abcdef"}
_FACTORS = {f"dim{number}": _RANDOM.normal(size=150) for number in range(3)}
_PAGES = _RANDOM.integers(50, 900, 150)


def items(world, **columns):
    return pd.DataFrame({"item": world.catalog, **columns})


def request(world, metrics="diversity@5", **columns):
    return world.request(metrics=metrics, items=items(world, **columns))


CASES = [
    Case(
        "a barcode",
        request(NAMED, ean=4_000_000_000_000 + 7919 * np.arange(150), **_FLAGS),
        "warning",
        'The column "ean"',
        {"items": items(NAMED, **_FLAGS)},
    ),
    Case(
        "an unscaled count",
        request(NUMBERED, **_FACTORS, pages=_PAGES),
        "warning",
        '"dim0", "dim1", "dim2"',
        {"items": items(NUMBERED, **_FACTORS, pages=(_PAGES - _PAGES.mean()) / _PAGES.std())},
    ),
    Case(
        "a year that hardly varies",
        request(NUMBERED, **_FLAGS, released=2020 + np.arange(150) % 2),
        "warning",
        "squared length",
        {"items": items(NUMBERED, **_FLAGS, released=np.arange(150) % 2)},
    ),
    Case(
        "an id as text, with gaps",
        request(NAMED, seller=[str(pages) if pages % 5 else None for pages in _PAGES], **_FACTORS),
        "warning",
        '"seller"',
        {"items": items(NAMED, **_FACTORS)},
    ),
    Case("columns of like scale", request(NAMED, **_FLAGS, **_FACTORS)),
    Case("the only column that varies", request(NUMBERED, pages=_PAGES, in_stock=1)),
    Case("an id that no metric reads", request(NUMBERED, ean=_PAGES, genres=["a|b", "b", "c"] * 50, **_FLAGS)),
    Case("an id beside an embedding", request(NAMED, ean=_PAGES, embedding=list(_RANDOM.normal(size=(150, 4))))),
]
