"""The bytes of a model file: a preamble, JSON, the arrays, and a SHA-256 of them all."""

import hashlib
import json
import os
import struct
import zlib
from typing import Any, BinaryIO

import numpy as np

from growelm._base.types import Array
from growelm._file.fields import ARRAY_TYPES
from growelm._file.migrations import FORMAT

MAX_JSON_BYTES = 2**26
MAX_ARRAY_BYTES = 2**32

_MAGIC = b"\x89GROWELM"
_PREAMBLE = struct.Struct("<8sIQQ")  # magic, format, bytes of JSON, bytes of arrays
_START = _PREAMBLE.size + 4  # a CRC-32 follows it, to tell a newer format from a damaged number
_DIGEST_BYTES = 32


def write(document: dict[str, Any], file: BinaryIO) -> None:
    """`document` is JSON, but for NumPy arrays among its values."""
    arrays: list[Array] = []

    def reference(array: Array) -> dict[str, Any]:
        if not isinstance(array, np.ndarray) or array.dtype.name not in ARRAY_TYPES:
            raise ValueError(f"the file has no way to hold {array!r}.")
        offset = sum(earlier.nbytes for earlier in arrays)
        arrays.append(np.ascontiguousarray(array, ARRAY_TYPES[array.dtype.name]))
        return {"type": array.dtype.name, "shape": array.shape, "offset": offset}

    text = json.dumps(document, default=reference, allow_nan=False).encode()
    sizes = len(text), sum(array.nbytes for array in arrays)
    _check_limits(*sizes)
    preamble = _PREAMBLE.pack(_MAGIC, FORMAT, *sizes)
    digest = hashlib.sha256()
    parts: list[Any] = [preamble, _crc(preamble), text, *map(np.ravel, arrays)]
    for part in parts:
        digest.update(part)
        file.write(part)
    file.write(digest.digest())


def read(file: BinaryIO) -> tuple[int, Any, bytes]:
    """The format, the JSON and the arrays' bytes."""
    start = file.read(_START)
    version, json_bytes, array_bytes = _claimed_sizes(start)
    _check_limits(json_bytes, array_bytes)
    claimed = _START + json_bytes + array_bytes + _DIGEST_BYTES
    actual = os.fstat(file.fileno()).st_size
    if actual != claimed:
        fault = "is cut short" if actual < claimed else "is damaged by extra bytes"
        raise ValueError(f"the file {fault}: it has {actual} bytes, and should have {claimed}.")
    text, data = file.read(json_bytes), file.read(array_bytes)
    digest = hashlib.sha256(start + text)
    digest.update(data)
    if digest.digest() != file.read(_DIGEST_BYTES):
        raise ValueError("the file is damaged: its checksum does not match.")
    try:
        document = json.loads(text.decode())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the file's JSON is not valid: {error}.") from error
    return version, document, data


def _crc(preamble: bytes) -> bytes:
    return zlib.crc32(preamble).to_bytes(4, "little")


def _claimed_sizes(start: bytes) -> tuple[int, int, int]:
    if not _MAGIC.startswith(start[: len(_MAGIC)]):
        raise ValueError("it is not a growelm model file, or its first bytes are damaged.")
    if len(start) < _START:
        raise ValueError(f"the file is cut short: it has only {len(start)} bytes.")
    preamble = start[: _PREAMBLE.size]
    if _crc(preamble) != start[_PREAMBLE.size :]:
        raise ValueError("the file is damaged: its preamble's checksum does not match.")
    _, version, json_bytes, array_bytes = _PREAMBLE.unpack(preamble)
    if version > FORMAT:
        raise ValueError(
            f"the file's format, version {version}, is newer than the version {FORMAT} that this "
            "growelm reads. Upgrade growelm."
        )
    if version < 1:
        raise ValueError(f"there is no format version {version}.")
    return version, json_bytes, array_bytes


def _check_limits(json_bytes: int, array_bytes: int) -> None:
    for part, size, most in (
        ("JSON", json_bytes, MAX_JSON_BYTES),
        ("arrays", array_bytes, MAX_ARRAY_BYTES),
    ):
        if size > most:
            raise ValueError(f"{size} bytes of {part} are too large: the limit is {most}.")
