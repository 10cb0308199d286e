"""Collect a cell's output, in the notebook's format and within bounds."""

import base64
import io
import json
import os
import sys
from types import FrameType
from typing import Any

MOST_TEXT = 20_000
MOST_RICH = 4_000_000
MOST_OUTPUTS = 100
CUT = "\n[output cut short]\n"


class Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, capture: "Capture", name: str) -> None:
        self.capture, self.name = capture, name

    def writable(self) -> bool:
        return True

    def close(self) -> None:
        pass

    def fileno(self) -> int:
        return 1 if self.name == "stdout" else 2

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if self.name == "stderr" and text and self.capture.test and self._from_test(sys._getframe(1)):
            self.capture.complained = True
        self.capture.text(self.name, text)
        return len(text)

    def _from_test(self, frame: FrameType | None) -> bool:
        """A test may fail by writing to stderr. A warning, or the student's own print, is no failure."""
        while frame:
            file = frame.f_code.co_filename
            if file == self.capture.test:
                return True
            if file.startswith(("<cell ", os.getcwd())) or file.endswith("warnings.py"):
                return False
            if file.startswith(("<timed", "<ipython-input")) and frame.f_code.co_name != "<module>":
                return False  # a function defined under %%time or %%capture
            frame = frame.f_back
        return False


class Capture:
    def __init__(self) -> None:
        self.streams = Stream(self, "stdout"), Stream(self, "stderr")
        self.reset()

    def reset(self, test: str = "") -> None:
        self.outputs: list[dict[str, Any]] = []
        self.test, self.complained = test, False
        self.text_left, self.rich_left = MOST_TEXT, MOST_RICH

    def text(self, name: str, text: str) -> None:
        if self.text_left <= 0 or not text:
            return
        if len(text) >= self.text_left:
            text = text[: self.text_left] + CUT
        self.text_left -= len(text)
        if self.outputs and self.outputs[-1].get("name") == name:
            self.outputs[-1]["text"] += text
        elif len(self.outputs) < MOST_OUTPUTS:
            self.outputs.append({"output_type": "stream", "name": name, "text": text})

    def rich(self, kind: str, bundle: dict[str, Any]) -> None:
        data = {}
        for mime, value in bundle.items():
            if isinstance(value, bytes):
                value = base64.b64encode(value).decode()
            text = value if isinstance(value, str) else json.dumps(value, default=str)
            if mime == "text/plain" and len(text) > MOST_TEXT:
                text = text[:MOST_TEXT] + CUT
            if len(text) <= self.rich_left:
                data[mime] = text
                self.rich_left -= len(text)
        if len(self.outputs) < MOST_OUTPUTS:
            self.outputs.append({"output_type": kind, "data": data})
