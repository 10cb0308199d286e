"""Make students' outputs and attachments safe to show. The formgrader renders them as they are."""

import base64
import re
from typing import Any

import nh3

from autograder.engine.repair.read_notebook import part, text_of
from autograder.engine.repair.safe_markdown import markdown, tex
from autograder.engine.sandbox.capture import CUT, MOST_OUTPUTS, MOST_RICH, MOST_TEXT
from autograder.model.cells import Json

IMAGES = ("image/png", "image/jpeg", "image/gif")
MOST_PER_NOTEBOOK = 12_000_000
ANSI = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def _image(value: Any) -> str:
    text = text_of(value).replace("\n", "")
    return text if len(text) <= MOST_RICH and re.fullmatch(r"[A-Za-z0-9+/]+=*", text) else ""


def _keep(tag: str, attribute: str, value: str) -> str | None:
    if attribute == "src":  # nothing is fetched from elsewhere
        return value if re.match(r"data:image/[a-z+]+;base64,", value) else None
    return None if attribute == "href" and not value.startswith(("http://", "https://")) else value


def html(text: str) -> str:
    return nh3.clean(text, url_schemes={"http", "https", "data"}, attribute_filter=_keep)


def attachments(bundles: Json) -> Json:
    safe = {
        text_of(name): {
            mime: data for mime in IMAGES if (data := _image(part(bundles, name, dict).get(mime)))
        }
        for name in list(bundles)[:20]
    }
    return {name: bundle for name, bundle in safe.items() if bundle}


def cut(text: str, most: int = MOST_TEXT) -> str:
    return text if len(text) <= most + len(CUT) else text[:most] + CUT


def _plain(text: str) -> str:
    # A progress bar redraws its line; only the last state is worth keeping.
    lines = ANSI.sub("", cut(text, 50 * MOST_TEXT)).split("\n")
    return cut("\n".join(line.rstrip("\r").rpartition("\r")[2].replace("\b", "") for line in lines))


def _bundle(data: Json) -> Json:
    safe = {mime: image for mime in IMAGES[:2] if (image := _image(data.get(mime)))}
    if 0 < len(svg := text_of(data.get("image/svg+xml"))) <= MOST_RICH:
        encoded = base64.b64encode(svg.encode()).decode()  # as an image, its scripts do not run
        safe["text/html"] = f'<img src="data:image/svg+xml;base64,{encoded}">'
    elif 0 < len(page := text_of(data.get("text/html"))) <= 10 * MOST_TEXT:
        safe["text/html"] = tex(html(page))
    elif prose := text_of(data.get("text/markdown") or data.get("text/latex")):
        safe["text/markdown"] = markdown(cut(prose))
    return safe | {"text/plain": _plain(text_of(data.get("text/plain")))}


def stream(text: str, name: str = "stdout") -> Json:
    return {"output_type": "stream", "name": name, "text": _plain(text)}


def error(name: str, message: str, lines: list[str]) -> Json:
    name, message = _plain(name[:100]), _plain(message[:2000])
    return {"output_type": "error", "ename": name, "evalue": message, "traceback": [_plain("\n".join(lines))]}


class Outputs:
    """Cleans each cell's outputs, within one budget for the notebook."""

    def __init__(self) -> None:
        self.left = MOST_PER_NOTEBOOK

    def __call__(self, outputs: list[Any]) -> list[Json]:
        safe: list[Json] = []
        for output in outputs[: 100 * MOST_OUTPUTS]:
            kind = part(output, "output_type", str)
            if kind == "stream":
                name = "stderr" if output.get("name") == "stderr" else "stdout"
                if not safe or safe[-1].get("name") != name:
                    safe.append({"output_type": "stream", "name": name, "text": []})
                safe[-1]["text"].append(text_of(output.get("text")))
            elif kind == "error":
                name, message = text_of(output.get("ename")), text_of(output.get("evalue"))
                safe.append(error(name, message, [f"{name[:100]}: {message[:2000]}"]))
            elif kind in ("display_data", "execute_result") and len(safe) < MOST_OUTPUTS:
                safe.append(
                    {
                        "output_type": "display_data",
                        "data": _bundle(part(output, "data", dict)),
                        "metadata": {},
                    }
                )
        kept: list[Json] = []
        text_left = 2 * MOST_TEXT
        for output in safe[:MOST_OUTPUTS]:
            if "text" in output:
                output = stream("".join(output["text"]), output["name"])
            data = output.get("data", {})
            text_left -= len(output.get("text", "")) + len(data.get("text/plain", ""))
            self.left -= len(output.get("text", "")) + sum(map(len, data.values()))
            if self.left < 0 or text_left < 0:
                return [*kept, stream(CUT)]
            kept.append(output)
        return kept
