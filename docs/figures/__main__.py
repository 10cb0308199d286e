"""Draw the figures into their notebooks: `python -m docs.figures [a5_cnn ...] [--save DIR]`."""

import argparse
import base64
import importlib
import io
from pathlib import Path

import matplotlib
import nbformat
from PIL import Image

from docs.figures.style import DPI, DRAWINGS, RC, Drawing

HERE = Path(__file__).parent


def png(drawing: Drawing) -> bytes:
    """On white, so that it reads in a dark theme too, and in few colours, so that it is small."""
    full, small = io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(RC):
        drawing.draw().savefig(full, dpi=DPI, facecolor="white")
    picture = Image.open(full).convert("RGB").quantize(96, Image.Quantize.MAXCOVERAGE)
    picture.save(small, "PNG", optimize=True)
    return small.getvalue()


def embed(cell_id: str, drawing: Drawing, picture: bytes) -> None:
    """As a data URL, since Colab shows neither attachments nor files beside the notebook."""
    path = HERE.parents[1] / "source" / f"{drawing.notebook}.ipynb"
    notebook = nbformat.read(path, 4)
    cell = next((cell for cell in notebook.cells if cell.id == cell_id), None)
    if cell is None:
        raise SystemExit(f"{path} needs a Markdown cell with the id {cell_id}.")
    cell.source = f"![{drawing.alt}](data:image/png;base64,{base64.b64encode(picture).decode()})"
    nbformat.write(notebook, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""], help="assignments, or assignment/notebook")
    parser.add_argument("--save", type=Path, help="also write each picture to this folder")
    options = parser.parse_args()
    for path in sorted(HERE.glob("a[0-9]*.py")):
        importlib.import_module(f"docs.figures.{path.stem}")
    for cell_id, drawing in DRAWINGS.items():
        if drawing.notebook.startswith(tuple(options.prefixes)):
            picture = png(drawing)
            embed(cell_id, drawing, picture)
            if options.save:
                options.save.mkdir(parents=True, exist_ok=True)
                (options.save / f"{cell_id}.png").write_bytes(picture)


if __name__ == "__main__":
    main()
