"""Turning one decision's notes into bytes, and back."""

import math
import struct
import zlib
from typing import Any, Self

import numpy as np

from bbw_gym.agent.saving.state import Notes

_CODES = {"b": "?", "i": "q", "f": "d"}
_CHECKSUM = struct.Struct("<I")


class NotesCodec:
    """The arrays' bytes, then the scalars', then a CRC-32 of both.

    ``fields`` has each note's path, its numpy type and its shape, in the order of the bytes.
    """

    def __init__(self, fields: list[Any]) -> None:
        self.fields = fields
        self.arrays: list[tuple[str, np.dtype[Any], tuple[int, ...], int]] = []
        self.scalars = [key for key, _, shape in fields if not shape]
        codes = (_CODES[np.dtype(kind).kind] for _, kind, shape in fields if not shape)
        self.numbers = struct.Struct("<" + "".join(codes))
        self.start = 0  # where the scalars begin
        for key, kind, shape in fields:
            if shape:
                self.arrays.append((key, np.dtype(kind), tuple(shape), self.start))
                self.start += np.dtype(kind).itemsize * math.prod(shape)
        self.size = self.start + self.numbers.size + _CHECKSUM.size

    @classmethod
    def of(cls, notes: Notes) -> Self:
        arrays = {key: np.asarray(value) for key, value in notes.items()}
        widest_first = sorted(arrays.items(), key=lambda note: -note[1].itemsize)  # for alignment
        return cls([[key, note.dtype.str, list(note.shape)] for key, note in widest_first])

    def shapes(self) -> dict[str, list[int]]:
        return {key: shape for key, _, shape in self.fields}

    def packed(self, notes: Notes) -> bytes:
        pieces = [notes[key].astype(kind, copy=False).tobytes() for key, kind, _, _ in self.arrays]
        pieces.append(self.numbers.pack(*[notes[key] for key in self.scalars]))
        content = b"".join(pieces)
        return content + _CHECKSUM.pack(zlib.crc32(content))

    def is_whole(self, packed: bytes) -> bool:
        content, checksum = packed[: -_CHECKSUM.size], packed[-_CHECKSUM.size :]
        return len(packed) == self.size and checksum == _CHECKSUM.pack(zlib.crc32(content))

    def unpacked(self, packed: bytes) -> Notes:
        buffer = bytearray(packed)
        notes = dict(zip(self.scalars, self.numbers.unpack_from(packed, self.start), strict=True))
        for key, kind, shape, start in self.arrays:
            notes[key] = np.ndarray(shape, kind, buffer, start)
        return notes
