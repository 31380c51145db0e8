"""Decodes a file's bytes, and splits it into records: JSON values, table rows or OTLP messages."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO, Any

import chardet

from ingest.importers.files.binary_records import binary_records, is_binary_otlp
from ingest.importers.files.json_records import Layout, json_records
from ingest.importers.files.table_records import find_header, table_records
from ingest.importers.files.unpacking import HEAD_BYTES
from ingest.importers.shapes import Options, Record

# What systems save text as today. Rarer encodings would win wrongly on short files.
_CANDIDATES = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp874", "cp932", "cp949", "gb18030", "big5", *(f"cp{n}" for n in range(1250, 1259))),
)
_JSON_LINE = re.compile(r"^[^\S\n]*(\{|\[\s*[][{])", re.MULTILINE)


class Decoded(io.RawIOBase):
    """A stream as UTF-8. Plain ASCII shows no encoding, so the first other block decides it."""

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        self.encoding = encoding
        self._ready = io.BytesIO()
        self._stream = stream
        self._decoder = encoding and codecs.getincrementaldecoder(encoding)("replace")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (size := self._ready.readinto(buffer)):
            if not (block := self._stream.read(HEAD_BYTES)):
                break
            if not self._decoder and (not block.isascii() or b"\0" in block):
                block += self._stream.read(HEAD_BYTES)
                self.encoding = _encoding_of(block)
                self._decoder = codecs.getincrementaldecoder(self.encoding)("replace")
            text = self._decoder.decode(block).encode(errors="replace") if self._decoder else block
            self._ready = io.BytesIO(text)
        return size


def _encoding_of(block: bytes) -> str:
    """Ids and field names would outweigh a few accented words, so chardet sees only those words."""
    words = (word for word in re.split(rb'[\s",]', block) if not word.isascii())
    sample = block if b"\0" in block else b" ".join(words)  # UTF-16 and UTF-32 have zero bytes
    return chardet.detect(sample, include_encodings=_CANDIDATES)["encoding"] or "utf-8"


def records_of(
    stream: io.BufferedReader, decoded: Decoded, layout: Layout, options: Options
) -> Iterator[Record]:
    if is_binary_otlp(stream.peek(HEAD_BYTES)):
        return binary_records(stream, options.record_limit)
    buffered = io.BufferedReader(decoded, HEAD_BYTES)
    start = io.TextIOWrapper(io.BytesIO(buffered.peek()), "utf-8-sig", "replace").read()
    text = io.TextIOWrapper(buffered, "utf-8-sig")
    # Cut at its commas, a line of JSON can pass for a header.
    before_any_json = _JSON_LINE.split(start, maxsplit=1)[0]
    if header := find_header(before_any_json, layout.is_known):
        return table_records(text, header, options.record_limit)
    return json_records(text, layout, options.record_limit)
