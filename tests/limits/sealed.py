"""Writes the header and the records of docs/image-format.md, so that a file which lies has a true checksum."""

import struct

# From the specification of BLAKE3, which the standard library lacks.
IV = [0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A, 0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19]
PERMUTATION = [2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8]
COLUMNS = [(0, 4, 8, 12), (1, 5, 9, 13), (2, 6, 10, 14), (3, 7, 11, 15)]
DIAGONALS = [(0, 5, 10, 15), (1, 6, 11, 12), (2, 7, 8, 13), (3, 4, 9, 14)]
CHUNK_START = 1
CHUNK_END = 2
PARENT = 4
ROOT = 8
CHUNK_BYTES = 1024
MASK = 0xFFFFFFFF


def rotate(word: int, bits: int) -> int:
    return (word >> bits | word << (32 - bits)) & MASK


def compress(chain: list[int], block: bytes, chunk: int, flags: int) -> list[int]:
    state = [*chain, *IV[:4], chunk, 0, len(block), flags]
    words = list(struct.unpack("<16I", block.ljust(64, b"\0")))
    for _ in range(7):
        for step, (a, b, c, d) in enumerate(COLUMNS + DIAGONALS):
            for word, first, second in [(words[2 * step], 16, 12), (words[2 * step + 1], 8, 7)]:
                state[a] = (state[a] + state[b] + word) & MASK
                state[d] = rotate(state[d] ^ state[a], first)
                state[c] = (state[c] + state[d]) & MASK
                state[b] = rotate(state[b] ^ state[c], second)
        words = [words[source] for source in PERMUTATION]
    return [state[index] ^ state[index + 8] for index in range(8)]


def subtree(data: bytes, first_chunk: int, root_flag: int) -> bytes:
    if len(data) > CHUNK_BYTES:
        # The left side is the greatest power of two that leaves something for the right.
        middle = 1 << ((len(data) - 1).bit_length() - 1)
        left = subtree(data[:middle], first_chunk, 0)
        right = subtree(data[middle:], first_chunk + middle // CHUNK_BYTES, 0)
        return struct.pack("<8I", *compress(IV, left + right, 0, PARENT | root_flag))
    chain = IV
    for start in range(0, len(data), 64):
        flags = CHUNK_START if start == 0 else 0
        if start + 64 >= len(data):
            flags |= CHUNK_END | root_flag
        chain = compress(chain, data[start : start + 64], first_chunk, flags)
    return struct.pack("<8I", *chain)


def blake3(data: bytes) -> bytes:
    """The hash of at least one byte. It is too slow for megabytes."""
    return subtree(data, 0, ROOT)


def integer(value: int) -> bytes:
    return bytes([value]) if value < 251 else b"\xfd" + struct.pack("<Q", value)


def record(fields: bytes) -> bytes:
    return integer(len(fields)) + fields


def list_of(items: list[bytes]) -> bytes:
    return integer(len(items)) + b"".join(items)


def seal(magic: bytes, version: int, fields: bytes) -> bytes:
    body = record(fields)
    header = magic + struct.pack("<IIQ", version, 0, len(body))
    return header + blake3(header + body) + body
