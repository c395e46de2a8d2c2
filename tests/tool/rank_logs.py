"""Writes the log of a rank that has definitions and no records."""

import os
import struct
import zlib

from logs import signed, varint

PROCESS, CLOCK, FINISH = 0, 6, 8
DEFINITIONS = (1 << 32) - 1


def definition(kind, numbers, texts=()):
    spans = [varint(len(text)) + text for text in map(os.fsencode, texts)]
    counted = varint(len(numbers)) + b"".join(map(signed, numbers)) + varint(len(spans))
    return varint(kind) + counted + b"".join(spans)


def block(records, sequence=0, ranks=1):
    fields = [1, DEFINITIONS, sequence, 7, 0, ranks, len(records), zlib.crc32(records)]
    header = struct.pack("<2I2Q4I", *fields)
    return b"\xb7CLG" + struct.pack("<I", zlib.crc32(header)) + header + records


def first_block(text="app", ranks=1, started_ns=0):
    process = definition(PROCESS, [1, 0, 0, 0, started_ns], [text] * 3 + [text + ".slog"])
    return block(process + definition(CLOCK, [0] * 7 + [1 << 40]), ranks=ranks)


def last_block():
    return block(definition(FINISH, [1000]), sequence=1)


def save_spool(directory, content):
    directory.mkdir(exist_ok=True)
    (directory / "rank-0.clog").write_bytes(content)
