"""The words that programs write in a text file in place of a missing value."""

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

NULL_WORDS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"})
"""In lower case, as R, Excel, pandas, SQL and Python write them. MySQL and Hive write a backslash and an N."""


def is_null_word(texts: pa.Array, also: Collection[str] = ()) -> pa.Array:
    """Whether each text, in upper or lower case, is one of `NULL_WORDS` or of the lower-case words in `also`."""
    return pc.is_in(pc.utf8_lower(texts), pa.array([*NULL_WORDS, *also], texts.type))
