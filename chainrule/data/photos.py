"""Photographs and class names for a network that was trained on ImageNet."""

import lzma
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from chainrule.data.storage import EMBEDDED, DataError

SIDE = 224


def samples() -> dict[str, np.ndarray]:
    """Four photographs by name, uint8 (224, 224, 3). `licences/photographs.txt` credits them."""
    with np.load(EMBEDDED / "photographs.npz") as file:
        return dict(file)


def read(path: str | Path) -> np.ndarray:
    """A photograph of your own, upright, cut to its central square and resized: uint8 (224, 224, 3)."""
    file = Path(path).expanduser().resolve()
    try:
        with Image.open(file) as image:
            return np.array(ImageOps.fit(ImageOps.exif_transpose(image).convert("RGB"), (SIDE, SIDE)))
    except FileNotFoundError:
        raise DataError(f"{file} does not exist. Check the path.") from None
    except OSError:
        raise DataError(f"{file} cannot be read as a picture. Save it as JPEG or PNG.") from None


def imagenet_classes() -> list[str]:
    """The names of ImageNet's 1,000 classes, in the order of the logits."""
    return lzma.decompress((EMBEDDED / "imagenet_classes.txt.xz").read_bytes()).decode().splitlines()
