"""Derive the embedded photographs and ImageNet's class names.

Usage: python datasets/derive_photographs.py FOLDER, after
`pip install --no-deps --target FOLDER scikit-image==0.26.0 timm==1.0.32`.
"""

import lzma
import sys
from pathlib import Path

import numpy as np

from chainrule.data import photos

FILES = {"cat": "chelsea.png", "coffee": "coffee.png", "photographer": "camera.png", "rocket": "rocket.jpg"}

if __name__ == "__main__":
    packages, public = Path(sys.argv[1]), Path(__file__).parent / "public"
    pictures = {name: photos.read(packages / "skimage" / "data" / file) for name, file in FILES.items()}
    np.savez_compressed(public / "photographs.npz", allow_pickle=False, **pictures)

    info = packages / "timm" / "data" / "_info"
    lemmas = dict(
        line.split("\t") for line in (info / "imagenet_synset_to_lemma.txt").read_text().splitlines()
    )
    names = [lemmas[synset].split(",")[0] for synset in (info / "imagenet_synsets.txt").read_text().split()]
    (public / "imagenet_classes.txt.xz").write_bytes(lzma.compress("\n".join(names).encode()))
