"""The files of a Parquet folder, which arrives as a zip."""

import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

import pyarrow as pa

from recgauge_server.errors import quoted
from recgauge_server.formats.source import Source

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
# These keep deleted and replaced rows in the folder, and say elsewhere which files count.
_VERSIONED = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


@dataclass(frozen=True)
class Part:
    name: str
    content: pa.Buffer
    partition: Mapping[str, str | None]
    """The columns that its path gives, as in country=fr/part-0.parquet."""


def folder_parts(source: Source, content: pa.Buffer) -> list[Part]:
    """In the order of their names, with part-2 before part-10."""
    try:
        with zipfile.ZipFile(pa.BufferReader(content)) as archive:
            members = _members(source, archive)
            source.check_bytes(sum(member.file_size for member in members))
            return [_part(source, archive, member) for member in members]
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError, OverflowError) as error:
        source.unreadable(f"the zip file is damaged: {quoted(error, 200)}. Send the folder again.")


def _members(source: Source, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    names = data_files(source, archive.namelist(), lambda name: archive.getinfo(name).file_size)
    return [archive.getinfo(name) for name in names]


def data_files(source: Source, paths: Sequence[str], size_of: Callable[[str], int]) -> list[str]:
    """Those of a folder's paths that hold its rows, in order. Hive writes a file of no bytes for a part of no rows."""
    steps = {step for name in paths for step in name.split("/")}
    if "[Content_Types].xml" in steps or "content.xml" in steps:
        source.unreadable("it is a spreadsheet workbook. Save the sheet as CSV.")
    for marker, product in _VERSIONED.items():
        if marker in steps:
            source.unreadable(f"it is a {product} table, whose folder also holds old rows. Export it as Parquet.")
    names = [name for name in paths if not any(map(_is_hidden, name.split("/"))) and size_of(name)]
    if not names:
        source.unreadable("the folder has no Parquet file.")
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def columns_in_path(path: str) -> dict[str, str | None]:
    pairs = [step.split("=", 1) for step in path.split("/")[:-1] if "=" in step]
    return {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}


def _is_hidden(step: str) -> bool:
    """Such as _SUCCESS, .part-0.crc and Hadoop's day=1_$folder$. A folder's own entry ends in an empty step."""
    if not step or step.endswith("_$folder$"):
        return True
    return step.startswith((".", "_")) and "=" not in step and step not in (".", "..")


def _part(source: Source, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Part:
    # The other methods inflate without a bound, whatever size the member states.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        source.unreadable("the zip file is compressed in an unusual way. Unpack it, and send the folder.")
    if member.file_size == 1:  # Clients send one byte in place of a file that they do not see to be Parquet.
        name = quoted(member.filename)[1:-1]
        source.unreadable(
            f"it is a folder, and its {name} is not a Parquet file, or cannot be opened. Send that file by itself, or "
            "move it out of the folder."
        )
    with archive.open(member) as stream:
        if (start := stream.read(4)) != b"PAR1":
            source.unreadable(
                f"{quoted(member.filename)} is not a Parquet file. Send it by itself, or move it out of the folder."
            )
        content = pa.py_buffer(start + stream.read(member.file_size))
    return Part(member.filename, content, columns_in_path(member.filename))
