"""Tells a file's format from its content, and from its name where the content does not say."""

import re

import pyarrow as pa

from recgauge_server.formats.source import Source
from recgauge_server.formats.text import first_lines
from recgauge_server.formats.trec import looks_like_trec

_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "parquet", b"ARROW1": "arrow", b"\xff\xff\xff\xff": "arrow"}
_ENDINGS = {"parquet": "parquet", "pq": "parquet", "arrow": "arrow", "arrows": "arrow", "feather": "arrow"}
_NOT_READ = {
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    rb"BZh\d1AY&SY": "compressed with bzip2",
    rb"\xfd7zXZ": "compressed with xz",
    rb"\x1f\x8b": "gzipped twice",
    rb"PK\x05\x06": "an empty folder",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"version https://git-lfs": "a Git LFS pointer",
}


def signed_format(start: bytes) -> str:
    """The binary format that a file's first bytes announce, if any."""
    return next((form for signature, form in _SIGNATURES.items() if start.startswith(signature)), "")


def binary_format(source: Source, content: pa.Buffer) -> str:
    """The format, if the caller, the first bytes or a binary format's ending names it; otherwise empty.

    It refuses an empty file, and one whose first bytes show something that is not read, such as a pickle.
    """
    if not content.size:
        source.unreadable("the file is empty. Save it again.")
    start = content[:32].to_pybytes()
    for signature, what in _NOT_READ.items():
        if re.match(signature, start):
            source.unreadable(f"it is {what}. Send the table as CSV or Parquet, plain or gzipped.")
    asked, signed = source.options.format, signed_format(start)
    if asked and signed and asked != signed:
        source.unreadable(f"it is not {asked} but {signed}. Say so with {source.format_option(signed)}.")
    return asked or signed or _ENDINGS.get(_ending(source), "")


def text_format(source: Source, text: pa.Buffer) -> str:
    """The format of a text file, told from its first lines and its name. CSV is the last resort."""
    lines = [line.strip() for line in first_lines(text) if line.strip()]
    if _ending(source) in ("jsonl", "ndjson", "json") or re.match(r'\[?\s*\{\s*"', "".join(lines[:3])):
        return "jsonl"
    if lines and all("::" in line for line in lines[:5]):
        return "movielens"
    if not source.options.header and looks_like_trec(source, lines):
        return "trec"
    return "csv"


def _ending(source: Source) -> str:
    """The extension of the file's name, in lower case and without any ".gz"."""
    _, dot, ending = source.options.name.lower().removesuffix(".gz").rpartition(".")
    return ending if dot else ""
