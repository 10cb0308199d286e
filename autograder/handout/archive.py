"""Zips that are the same bytes whenever their contents are."""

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
