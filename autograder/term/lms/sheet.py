"""A CSV file as a spreadsheet saved it, in which single cells can be changed and nothing else."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bs4 import UnicodeDammit

from autograder.model.errors import Refusal

LARGEST_SHEET = 100 << 20
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .xls begin
TITLE_ROWS = 50  # how far down the header may be


def plain(text: str) -> str:
    """Letters and digits alone, for comparing headings and names."""
    return re.sub(r"\W|_", "", text.casefold())


@dataclass
class Row:
    line: int
    raw: str
    cells: list[str]

    def __getitem__(self, column: int | None) -> str:
        text = self.cells[column].strip() if column is not None and column < len(self.cells) else ""
        return re.sub(r'^="(.*)"$', r"\1", text)  # how Canvas keeps a name from being a formula


def _rows(text: str, separator: str) -> Iterator[Row]:
    lines = list(io.StringIO(text, newline=""))
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        yield Row(start + 1, "".join(lines[start : reader.line_num]), cells)
        start = reader.line_num


class Sheet:
    def __init__(self, path: Path, is_header: Callable[[set[str]], bool], expected: str = "") -> None:
        """`expected` describes the header. Without it, the file may have none."""
        self.path = path
        text = self._decode()
        try:
            starts = [
                (not is_header(set(map(plain, row.cells))), -len(row.cells), at, separator)
                for separator in ",;\t|"
                for at, row in enumerate(itertools.islice(_rows(text[: 1 << 17], separator), TITLE_ROWS))
            ]
            headless, _, at, self.separator = min(starts, default=(True, 0, 0, ","))
            if headless and expected:
                raise Refusal(f"{path} has no header that chainrule knows. {expected}")
            self.all = list(_rows(text, self.separator))
        except csv.Error as error:
            raise Refusal(f"{path} is not valid CSV: {error}. Download it again.") from None
        self.header, at = (Row(0, "", []), -1) if headless else (self.all[at], at)
        self.headings = [plain(cell) for cell in self.header.cells]
        self.rows = [row for row in self.all[at + 1 :] if row.cells != self.header.cells]
        self._check_rows()

    def _decode(self) -> str:
        if self.path.stat().st_size > LARGEST_SHEET:
            raise Refusal(f"{self.path} is past the limit of {LARGEST_SHEET >> 20} MB for a CSV file.")
        raw = self.path.read_bytes() or b"\n"
        read = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"])
        if read.unicode_markup is None or read.contains_replacement_characters or raw.startswith(WORKBOOKS):
            raise Refusal(f"{self.path} is not a CSV file. In your spreadsheet, save it as CSV UTF-8.")
        self.encoding = read.original_encoding or "utf-8"
        self.byte_order_mark = raw[: len(raw) - len(read.markup)]
        return read.unicode_markup

    def _check_rows(self) -> None:
        for row in self.rows:
            if self.headings and any(cell.strip() for cell in row.cells[len(self.headings) :]):
                raise self.refusal(row, "there are more cells than headings. Put the row right.")
            if row.raw.count('"') % 2 and "\n" in row.raw.rstrip():
                raise self.refusal(row, "a quotation mark is never closed. Put the row right.")

    def refusal(self, row: Row, cause: object) -> Refusal:
        return Refusal(f"{self.path}, line {row.line}: {cause}")

    def column(self, *names: str) -> int | None:
        """The first of these headings that is there."""
        for name in names:
            if self.headings.count(plain(name)) > 1:
                raise self.refusal(self.header, f"two columns are headed {name!r}. Remove one.")
            if plain(name) in self.headings:
                return self.headings.index(plain(name))
        return None

    def _fields(self, row: Row) -> list[str]:
        """The cells as they are written, quotation marks and all."""
        between = re.escape(self.separator)
        body = row.raw.rstrip("\r\n") + self.separator
        return re.findall(rf'( *"(?:[^"]|"")*"[^{between}]*|[^{between}]*){between}', body)

    def _rewrite(self, row: Row, fields: list[str]) -> None:
        row.raw = self.separator.join(fields) + row.raw[len(row.raw.rstrip("\r\n")) :]

    def put(self, row: Row, column: int, text: str) -> None:
        fields = self._fields(row)
        for cells in (fields, row.cells):
            cells += [""] * (column + 1 - len(cells))
        fields[column] = f'"{text}"' if self.separator in text or '"' in fields[column] else text
        row.cells[column] = text
        self._rewrite(row, fields)

    def drop(self, column: int) -> None:
        """Leave a column out of `content`."""
        for row in self.all:
            self._rewrite(row, [text for at, text in enumerate(self._fields(row)) if at != column])

    def content(self) -> bytes:
        return self.byte_order_mark + "".join(row.raw for row in self.all).encode(self.encoding)
