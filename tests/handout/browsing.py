"""A real Jupyter server on loopback, and headless Chromium."""

import contextlib
import os
import secrets
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import ENVIRONMENT, wait_until, write

PATIENCE = 240_000  # milliseconds
FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
OFFLINE = [
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.news_url=None",
]
# Extensions that have no part in these tests, and are slow to start.
UNUSED = dict.fromkeys(["jupyter_lsp", "jupyterlab_jupytext", "jupyter_server_terminals"], False)


@contextlib.contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    expect.set_options(timeout=PATIENCE)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=FLAGS) as it,
    ):
        page = it.new_page(viewport={"width": 1100, "height": 760})
        page.set_default_timeout(PATIENCE)
        yield page


def _ports(server, log):
    """Jupyter tries a port and closes it, then says that it runs, and only then listens for good."""
    if "is running at" not in log.read_text():
        return []
    sockets = psutil.Process(server.pid).net_connections("tcp")
    return [each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN]


@contextlib.contextmanager
def jupyter(python, folder, home):
    """Serve `folder` for a user whose files are under `home`. Yield a function from a path to its address."""
    places = {f"JUPYTER_{name.upper()}_DIR": str(home / name) for name in ("config", "data", "runtime")}
    settings = {"ServerApp": {"jpserver_extensions": UNUSED}}
    write(home / "config/jupyter_server_config.json", settings)
    write(
        home / "config/lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings",
        {"fetchNews": "false", "checkForUpdates": False},
    )
    token = secrets.token_hex(16)
    command = [python, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    command += [f"--IdentityProvider.token={token}", "--LabApp.expose_app_in_browser=True", *OFFLINE]
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=ENVIRONMENT | places, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(lambda: server.poll() is not None or _ports(server, home / "log"))
            assert server.poll() is None, (home / "log").read_text()
            (port,) = _ports(server, home / "log")
            yield lambda path: f"http://127.0.0.1:{port}/login?token={token}&next=/{path}"
        finally:
            server.terminate()


def screenshot(page, name):
    """Kept only where SCREENSHOTS names a folder."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))
