"""The vocabulary of a byte-level tokenizer, read from a folder that `models.fetch` returned."""

import json
from pathlib import Path
from typing import NamedTuple

import regex

# GPT-2's rule: a contraction; a run of letters, digits or other marks, with one space before it; or blanks.
PIECE = regex.compile(r"'(?:s|t|re|ve|m|ll|d)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+")

# The files write a visible byte as its Latin-1 character, and the others as the characters from 256 on.
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTE_OF = dict(enumerate((byte for byte in range(256) if byte not in _VISIBLE), 256))


class Vocabulary(NamedTuple):
    tokens: list[bytes]  # by id
    ids: dict[bytes, int]
    ranks: dict[tuple[bytes, bytes], int]  # the merges, from the first learned to the last


def _bytes(written: str) -> bytes:
    return written.translate(_BYTE_OF).encode("latin-1")


def read(folder: Path) -> Vocabulary:
    written = json.loads((folder / "vocab.json").read_bytes())
    ids = {_bytes(token): index for token, index in written.items()}
    _version, *lines = (folder / "merges.txt").read_text(encoding="utf-8").splitlines()
    ranks = {(_bytes(left), _bytes(right)): rank for rank, (left, right) in enumerate(map(str.split, lines))}
    return Vocabulary(sorted(ids, key=ids.__getitem__), ids, ranks)


def pieces(text: str, single_digits: bool = False) -> list[str]:
    """Cut a text into the pieces that no token reaches across. SmolLM2 also cuts around every digit."""
    parts = regex.split(r"(\p{N})", text) if single_digits else [text]
    return [piece for part in parts for piece in PIECE.findall(part)]
