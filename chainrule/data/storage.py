"""Where data comes from: files that ship with the kit, and downloads."""

import sys
import warnings
from pathlib import Path

from chainrule.checker import CheckError

_HERE = Path(__file__).resolve().parent
# A wheel carries the files inside the package; a checkout keeps them in datasets/.
EMBEDDED = _HERE / "files" if (_HERE / "files").is_dir() else _HERE.parents[1] / "datasets" / "public"

# Importing pooch asks for ipywidgets, which JupyterLab comes without and our text bars do not need.
warnings.filterwarnings("ignore", "IProgress not found")


class DataError(CheckError):
    """A data set could not be had. The message says what to do."""


def cache_folder() -> Path:
    import pooch

    return Path(pooch.os_cache("chainrule"))


def retrieve(url: str, sha256: str | None, target: Path) -> Path:
    """Download `url` to `target`, unless a sound copy is there."""
    import pooch
    from tqdm import tqdm

    pooch.get_logger().setLevel("ERROR")

    def fetch(url: str, partial: str, _: object) -> None:
        # On stdout, since Jupyter paints stderr as a warning.
        with tqdm(desc=target.name, total=1, unit="B", unit_scale=True, file=sys.stdout) as bar:
            try:
                pooch.HTTPDownloader(progressbar=bar, timeout=30, chunk_size=1 << 16)(url, partial, None)
            except OSError:
                bar.leave = False
                raise

    try:
        return Path(pooch.retrieve(url, sha256, fname=target.name, path=target.parent, downloader=fetch))
    except (OSError, ValueError) as error:
        cause = "it arrived damaged" if "hash" in str(error) else type(error).__name__
        raise DataError(f"Could not download {url} ({cause}).") from None


def download(url: str, sha256: str | None, loader: str) -> Path:
    """Return a cached copy of `url`. `loader` names the function that also takes a local file."""
    name = url.rpartition("/")[2]
    try:
        return retrieve(url, sha256, cache_folder() / name)
    except DataError as error:
        raise DataError(
            f"{error} Check your connection and run the cell again, or fetch the file in a browser and "
            f'pass its path: {loader}("{name}").'
        ) from None
