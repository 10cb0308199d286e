"""Zips and wheels that are the same bytes whenever their contents are."""

import base64
import hashlib
import io
import zipfile

from autograder.model.files import Files


def zipped(contents: Files) -> bytes:
    """A file that begins with #! is marked as executable."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(name, (2020, 1, 1, 0, 0, 0))
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            packed = name.endswith((".npz", ".xz", ".whl"))
            archive.writestr(entry, content, zipfile.ZIP_STORED if packed else zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def wheel(name: str, version: str, contents: Files, fields: list[str], licence: str) -> tuple[str, bytes]:
    """Return the file name and bytes of a pure-Python wheel. `fields` are further lines of its metadata."""
    stem = f"{name.replace('-', '_')}-{version}"
    about = {
        "METADATA": ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *fields],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: chainrule", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "LICENSE": licence.splitlines(),
    }
    contents = contents | {
        f"{stem}.dist-info/{file}": "\n".join([*lines, ""]).encode() for file, lines in about.items()
    }
    record = "".join(f"{path},sha256={_hash(raw)},{len(raw)}\n" for path, raw in contents.items())
    own = f"{stem}.dist-info/RECORD"
    return f"{stem}-py3-none-any.whl", zipped(contents | {own: f"{record}{own},,\n".encode()})


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
