"""Getting a pretrained model's files, from a local stand-in for the hub."""

import functools
import hashlib
import http.server
import threading

import ml_dtypes
import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from safetensors.numpy import save_file

from chainrule import models


@pytest.fixture
def publish(tmp_path, monkeypatch):
    def publish(name, value):
        folder = tmp_path / "hub" / name / "resolve" / "abc"
        folder.mkdir(parents=True)
        save_file({"w": np.full((2, 3), value, ml_dtypes.bfloat16)}, folder / models.WEIGHTS)
        sha256 = hashlib.sha256((folder / models.WEIGHTS).read_bytes()).hexdigest()
        return models.Model(name, "abc", 7, {models.WEIGHTS: sha256}), folder

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "hub")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        yield publish
        server.shutdown()


def test_two_models_with_one_file_name_are_each_downloaded_once(publish, capsys):
    published = {1.5: publish("a/one", 1.5), -3: publish("a/two", -3)}
    for first_time in (True, False):
        for value, (model, folder) in published.items():
            assert models.cached(model) != first_time
            loaded = models.weights(model)["w"]
            np.testing.assert_array_equal(loaded, np.full((2, 3), value, np.float32), strict=True)
            out = capsys.readouterr().out
            assert out.startswith(f"Downloading {model.name}, 7 MB") == ("100%" in out) == first_time
            (folder / models.WEIGHTS).unlink(missing_ok=True)


def test_a_chosen_folder_is_read_and_checked(publish, tmp_path):
    model, folder = publish("a/one", 1)
    other, _ = publish("a/two", 2)
    assert models.fetch(model, str(folder)) == models.fetch(model, folder / models.WEIGHTS) == folder
    assert not models.cached(model)
    with pytest.raises(models.Unavailable, match="another model's"):
        models.fetch(other, folder)
    with pytest.raises(models.Unavailable, match="does not exist. Save http"):
        models.fetch(model, tmp_path / "nowhere")


def test_a_damaged_download_is_not_kept(publish):
    model, folder = publish("a/one", 1)
    (folder / models.WEIGHTS).write_text("<html>Sign in</html>")
    with pytest.raises(models.Unavailable, match="arrived damaged"):
        models.fetch(model)
    assert not models.cached(model)


def test_without_the_model_run_all_goes_on(publish):
    cells = [
        "from chainrule import Checker, models\ncheck = Checker('any')",
        "weights = models.weights(models.GPT2)",
        "size = len(weights)",
        "print(size)",
        "print('the end')",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    NotebookClient(notebook).execute()
    printed = "".join(output.text for cell in notebook.cells for output in cell.outputs)
    lines = [line.rpartition("\r")[2] for line in printed.strip().split("\n")]
    assert lines[0].startswith("Downloading openai-community/gpt2, 550 MB")
    assert lines[1].startswith("Skipped: Could not download")
    assert [line.partition(".")[0] for line in lines[2:]] == [
        *["Skipped: openai-community/gpt2 is not available"] * 2,
        "the end",
    ]
