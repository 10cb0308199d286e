"""Scenes of dyed garments on a board, with captions."""

from typing import NamedTuple

import numpy as np

from chainrule.data.images import FASHION_CLASSES

SIDE = 3  # the board has SIDE x SIDE places
DYES = {"red": (1.0, 0.25, 0.2), "green": (0.2, 0.9, 0.4), "blue": (0.3, 0.5, 1.0)}
WORDS = ("<pad>", "<start>", "<end>", ",", "and", *DYES, *FASHION_CLASSES)
PAD, START, END = 0, 1, 2


class Scenes(NamedTuple):
    """Many scenes share few tiles, so a scene is stored as the numbers of its tiles."""

    tiles: np.ndarray  # uint8 (M, 28, 28, 3); the last is empty
    kinds: np.ndarray  # (M,): each tile's dye and garment as one class; the last class is "empty"
    boards: np.ndarray  # (N, SIDE * SIDE): the tile at each place, row by row
    captions: np.ndarray  # (N, T + 1) ids in WORDS: START, the words, END, then PAD

    def picture(self, n: int) -> np.ndarray:
        rows = self.tiles[self.boards[n]].reshape(SIDE, SIDE, *self.tiles.shape[1:])
        return np.vstack([np.hstack(list(row)) for row in rows])


def compose(images: np.ndarray, labels: np.ndarray, count: int, rng: np.random.Generator) -> Scenes:
    """`count` scenes of one to four of these Fashion-MNIST images, each named in reading order."""
    dyes = rng.integers(len(DYES), size=len(images))
    dyed = (images * np.array(list(DYES.values()), np.float32)[dyes, None, None]).astype(np.uint8)
    tiles = np.concatenate([dyed, np.zeros_like(dyed[:1])])
    kinds = np.append(dyes * len(FASHION_CLASSES) + labels, len(DYES) * len(FASHION_CLASSES))
    names = [f"{list(DYES)[dye]} {FASHION_CLASSES[label]}" for dye, label in zip(dyes, labels, strict=True)]

    boards, captions = np.full((count, SIDE**2), len(images)), np.full((count, 13), PAD)
    for board, caption in zip(boards, captions, strict=True):
        chosen = rng.integers(len(images), size=rng.integers(1, 5))
        board[np.sort(rng.permutation(SIDE**2)[: len(chosen)])] = chosen
        *others, last = (names[k] for k in chosen)
        text = f"{' , '.join(others)} and {last}" if others else last
        ids = [START, *map(WORDS.index, text.split()), END]
        caption[: len(ids)] = ids
    return Scenes(tiles, kinds, boards, captions)


def words(ids: np.ndarray) -> list[str]:
    """The words of a caption, without START, and up to its first END."""
    listed = [*np.asarray(ids).tolist(), END]
    return [WORDS[k] for k in listed[: listed.index(END)] if k != START]
