"""The start of a body, without its compression or its archive. Output is bounded, so no bomb goes off."""

import bz2
import codecs
import lzma
import struct
import sys
import tarfile
import zlib
from collections.abc import Callable, Iterator

import brotli

from flygate.gate.answers.grades import FIRST_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_UNPACKED = 4 * FIRST_BYTES  # Bytes. A tar file spends 512 on each name, and may begin with directories.
MAX_XZ_MEMORY = 80 * 2**20  # Bytes. The strongest preset needs 65 MiB.
MAX_CODINGS = 2  # A server and a proxy may each have compressed.

_ZIP_MEMBER = struct.Struct("<4s4xH8xI4xHH")  # The mark, the method, and the lengths of the data, name and extras.
_ZIP_MARK = b"PK\3\4"
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_HALVES_OF_ASCII = bytes(6)  # In UTF-16.
_ERRORS = (zlib.error, brotli.error, zstd.ZstdError, lzma.LZMAError, OSError, EOFError)

Unpack = Callable[[bytes], bytes]


def _gzip_or_zlib(packed: bytes) -> bytes:
    return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(packed, MAX_UNPACKED)


def _bare_deflate(packed: bytes) -> bytes:
    return zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, MAX_UNPACKED)


def _deflate(packed: bytes) -> bytes:
    """HTTP asks for zlib's wrapper, and some servers leave it out."""
    try:
        return _gzip_or_zlib(packed)
    except zlib.error:
        return _bare_deflate(packed)


def _brotli(packed: bytes) -> bytes:
    return bytes(brotli.Decompressor().process(packed, output_buffer_limit=MAX_UNPACKED)[:MAX_UNPACKED])


def _zstd(packed: bytes) -> bytes:
    return zstd.ZstdDecompressor().decompress(packed, MAX_UNPACKED)


def _xz(packed: bytes) -> bytes:
    return lzma.LZMADecompressor(memlimit=MAX_XZ_MEMORY).decompress(packed, MAX_UNPACKED)


def _bzip2(packed: bytes) -> bytes:
    return bz2.BZ2Decompressor().decompress(packed, MAX_UNPACKED)


_BY_CODING: dict[bytes, Unpack] = {
    b"gzip": _gzip_or_zlib,
    b"x-gzip": _gzip_or_zlib,
    b"deflate": _deflate,
    b"br": _brotli,
    b"zstd": _zstd,
    b"identity": bytes,
}
_BY_MARK: dict[bytes, Unpack] = {
    b"\x1f\x8b": _gzip_or_zlib,
    b"\x28\xb5\x2f\xfd": _zstd,
    b"\xfd7zXZ\0": _xz,
    b"BZh": _bzip2,
}
_PACKED_MARKS = (*_BY_MARK, _ZIP_MARK, b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07")


def decoded(start: bytes, content_encoding: bytes) -> bytes | None:
    """None if it cannot be read. Empty if more is needed: zstd gives nothing before the end of its first block."""
    codings = content_encoding.lower().split(b",")
    if len(codings) > MAX_CODINGS:
        return None
    try:
        for coding in reversed(codings):
            start = _BY_CODING[coding.strip()](start)
    except (KeyError, *_ERRORS):
        return None
    return start


def is_packed(start: bytes) -> bool:
    return start.startswith(_PACKED_MARKS) or _is_tar(start)


def members(start: bytes) -> Iterator[tuple[str, bytes]]:
    """The name and the start of each file that shows in the start of an archive. A lone packed file has no name."""
    for mark, unpack in _BY_MARK.items():
        if start.startswith(mark):
            start = _attempt(unpack, start)
            break
    if _is_tar(start):
        yield from _tar_members(start)
    elif start.startswith(_ZIP_MARK):
        yield from _zip_members(start)
    elif start:
        yield "", start


def as_utf8(start: bytes) -> bytes:
    """Windows' tools write dumps and settings in UTF-16, or begin them with a byte order mark."""
    if start.startswith(_UTF16_MARKS):
        return start.decode("utf-16", "ignore").encode()
    if start[1:12:2] == _HALVES_OF_ASCII and 0 not in start[0:12:2]:
        return start.decode("utf-16-le", "ignore").encode()
    return start.removeprefix(codecs.BOM_UTF8)


def _attempt(unpack: Unpack, packed: bytes) -> bytes:
    try:
        return unpack(packed)
    except _ERRORS:
        return b""


def _is_tar(start: bytes) -> bool:
    return start.startswith(b"ustar", 257)


def _tar_members(start: bytes) -> Iterator[tuple[str, bytes]]:
    place = 0
    while place < len(start):
        data = place + tarfile.BLOCKSIZE
        try:
            member = tarfile.TarInfo.frombuf(start[place:data], "utf-8", "replace")
        except tarfile.HeaderError:
            return
        size = max(member.size, 0)
        if member.isfile():
            yield member.name, start[data : data + size]
        place = data + size + -size % tarfile.BLOCKSIZE


def _zip_members(start: bytes) -> Iterator[tuple[str, bytes]]:
    """`zipfile` needs the directory at the file's end."""
    place = 0
    while 0 <= place <= len(start) - _ZIP_MEMBER.size:
        _, method, size, name_length, extras_length = _ZIP_MEMBER.unpack_from(start, place)
        name = place + _ZIP_MEMBER.size
        data = name + name_length + extras_length
        content = _attempt(_bare_deflate, start[data:]) if method == zlib.DEFLATED else start[data : data + size]
        yield start[name : name + name_length].decode(errors="replace"), content
        place = start.find(_ZIP_MARK, data)
