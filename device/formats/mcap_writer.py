"""Writes the same bytes as `mcap.writer.Writer`, which holds the index of every chunk in memory until the end."""

import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import BinaryIO

import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import LIBRARY_IDENTIFIER, MCAP0_MAGIC

_CHUNK = 2**20  # bytes past which a chunk is closed
_HELD = 2**16  # bytes of the index that may be in memory
_FOOTER = 20  # bytes after its opcode and length
_NO_RECORDS = Opcode.ATTACHMENT_INDEX, Opcode.METADATA_INDEX


class McapWriter:
    """The index waits in a nameless file in `folder`, since the system's folder for such files may be memory too."""

    def __init__(self, file: BinaryIO, folder: Path) -> None:
        self._file, self._index = file, SpooledTemporaryFile(_HELD, dir=str(folder))  # noqa: SIM115
        self._schemas: list[records.Schema] = []
        self._channels: list[records.Channel] = []
        self._chunk = RecordBuilder()
        self._places = defaultdict[int, list[tuple[int, int]]](list)  # by channel: each message's time and offset
        self._counts, self._chunks = Counter[int](), 0
        self._span: list[int] = []

    def start(self, profile: str) -> None:
        self._file.write(MCAP0_MAGIC + _packed(records.Header(profile, LIBRARY_IDENTIFIER)))

    def register_schema(self, name: str, encoding: str, data: bytes) -> int:
        self._schemas.append(schema := records.Schema(len(self._schemas) + 1, data, encoding, name))
        schema.write(self._chunk)
        return schema.id

    def register_channel(self, topic: str, encoding: str, schema: int, metadata: dict[str, str]) -> int:
        self._channels.append(channel := records.Channel(len(self._channels) + 1, topic, encoding, metadata, schema))
        channel.write(self._chunk)
        return channel.id

    def add_message(self, channel: int, nanoseconds: int, data: bytes) -> None:
        self._places[channel].append((nanoseconds, self._chunk.count))
        records.Message(channel, nanoseconds, data, nanoseconds, 0).write(self._chunk)
        if self._chunk.count > _CHUNK:
            self.flush()

    def flush(self) -> None:
        """Close the open chunk, and hand it to the system."""
        if self._places:
            self._write_chunk()
        self._file.flush()

    def finish(self) -> None:
        """Write the summary, by which a viewer seeks."""
        self.flush()
        file, (first, last) = self._file, self._span or (0, 0)
        file.write(_packed(records.DataEnd(0)))
        statistics = records.Statistics(
            attachment_count=0, channel_count=len(self._channels), channel_message_counts=self._counts,
            chunk_count=self._chunks, message_count=self._counts.total(), message_end_time=last,
            message_start_time=first, metadata_count=0, schema_count=len(self._schemas),
        )  # fmt: skip
        self._index.seek(0)
        groups: dict[Opcode, Iterable[bytes]] = {
            Opcode.SCHEMA: map(_packed, self._schemas),
            Opcode.CHANNEL: map(_packed, self._channels),
            Opcode.STATISTICS: [_packed(statistics)],
            Opcode.CHUNK_INDEX: iter(partial(self._index.read, _HELD), b""),
        }
        summary, offsets, crc = file.tell(), b"", 0
        for opcode, blocks in (groups | dict.fromkeys(_NO_RECORDS, ())).items():
            start = file.tell()
            for block in blocks:
                file.write(block)
                crc = zlib.crc32(block, crc)
            offsets += _packed(records.SummaryOffset(opcode, start, file.tell() - start))
        ending = offsets + struct.pack("<BQQQ", Opcode.FOOTER, _FOOTER, summary, file.tell())
        file.write(ending + struct.pack("<I", zlib.crc32(ending, crc)) + MCAP0_MAGIC)

    def close(self) -> None:
        """The recording's file is its owner's to close."""
        self._index.close()

    def _write_chunk(self) -> None:
        file, places, data = self._file, self._places, self._chunk.end()
        self._places = defaultdict(list)
        times = [time for own in places.values() for time, _ in own]
        first, last, packed = min(times), max(times), zstandard.compress(data)
        alike = {"message_start_time": first, "message_end_time": last, "uncompressed_size": len(data)}
        start, offsets = file.tell(), {}
        file.write(_packed(records.Chunk("zstd", packed, uncompressed_crc=zlib.crc32(data), **alike)))
        end = file.tell()
        for channel, own in places.items():
            offsets[channel] = file.tell()
            file.write(_packed(records.MessageIndex(channel, own)))
            self._counts[channel] += len(own)
        index = records.ChunkIndex(
            chunk_start_offset=start, chunk_length=end - start, compression="zstd", compressed_size=len(packed),
            message_index_offsets=offsets, message_index_length=file.tell() - end, **alike,
        )  # fmt: skip
        self._index.write(_packed(index))
        self._chunks += 1
        self._span = [min([first, *self._span]), max([last, *self._span])]


def _packed(record: records.McapRecord) -> bytes:
    record.write(builder := RecordBuilder())
    return builder.end()
