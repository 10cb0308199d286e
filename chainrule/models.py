"""The pretrained models that experiments use: `models.weights(models.GPT2)`. Grading needs none of them."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from chainrule.data.storage import DataError, cache_folder, retrieve
from chainrule.errors import Skip

WEIGHTS = "model.safetensors"
Folder = str | Path | None


class Unavailable(Skip, DataError):
    """A model could not be had. In a notebook, the cells that need it are skipped."""


class Model(NamedTuple):
    name: str  # on Hugging Face
    revision: str
    megabytes: int
    sha256: dict[str, str]  # of each file

    def url(self, file: str) -> str:
        hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        return f"{hub}/{self.name}/resolve/{self.revision}/{file}"


RESNET18 = Model(
    "timm/resnet18.a1_in1k",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    47,
    {WEIGHTS: "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"},
)
GPT2 = Model(
    "openai-community/gpt2",
    "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    550,
    {
        "vocab.json": "196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783",
        "merges.txt": "1ce1664773c50f3e0cc8842619a93edc4624525b728b188a9e0be33b7726adc5",
        WEIGHTS: "248dfc3911869ec493c76e65bf2fcf7f615828b0254c12b473182f0f81d3a707",
    },
)
SMOLLM2 = Model(
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    270,
    {
        "vocab.json": "82b84012e3add4d01d12ba14442026e49b8cbbaead1f79ecf3d919784f82dc79",
        "merges.txt": "0b54e8aa4e53d5383e2e4bc635a56b43f9647f7b13832d5d9ecd8f82dac4f510",
        WEIGHTS: "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    },
)


def cached(model: Model) -> bool:
    """Whether `fetch` would find every file without a download."""
    return all((cache_folder() / model.name / file).is_file() for file in model.sha256)


def fetch(model: Model, folder: Folder = None) -> Path:
    """Return a folder with the model's files, checked: the one given, or else a download that is kept."""
    if folder:
        return _checked(model, Path(folder).expanduser().resolve())
    if not cached(model):
        print(f"Downloading {model.name}, {model.megabytes} MB, once, into {cache_folder()}.")
    for file, sha256 in model.sha256.items():
        try:
            retrieve(model.url(file), sha256, cache_folder() / model.name / file)
        except DataError as error:
            raise Unavailable(
                model.name,
                f"{error} Run the cell again when you are online, or save {', '.join(model.sha256)} "
                "in a folder, and pass that folder.",
            ) from None
    return cache_folder() / model.name


def _checked(model: Model, folder: Path) -> Path:
    import pooch

    folder = folder.parent if folder.is_file() else folder
    for file, sha256 in model.sha256.items():
        path = folder / file
        if not path.is_file() or pooch.file_hash(str(path)) != sha256:
            fault = "is damaged, or another model's" if path.is_file() else "does not exist"
            raise Unavailable(model.name, f"{path} {fault}. Save {model.url(file)} there.")
    return folder


def read_weights(folder: Path) -> dict[str, np.ndarray]:
    """The arrays in a folder from `fetch`, as float32, under the names and in the layout of the file."""
    import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)
    from safetensors.numpy import load_file

    stored = load_file(folder / WEIGHTS)
    return {name: stored.pop(name).astype(np.float32, copy=False) for name in list(stored)}


def weights(model: Model, folder: Folder = None) -> dict[str, np.ndarray]:
    """`fetch`, then `read_weights`."""
    return read_weights(fetch(model, folder))
