"""Splits the name of a column or a system into words, for checks that take a name as a hint."""

import re


def words_in(name: str) -> list[str]:
    """The words of a name in lower case, without its digits: "oldModel_v2" has "old", "model" and "v"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.casefold())
