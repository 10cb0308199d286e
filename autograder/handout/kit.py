"""The students' wheel: `chainrule/` and the public data, with nothing of the staff's."""

import functools
from importlib import metadata

from autograder.handout.archive import wheel
from autograder.model import files
from chainrule.data.storage import EMBEDDED

REQUIRES = ("jaxtyping", "matplotlib", "ml-dtypes", "numpy>=2", "pooch", "regex", "safetensors", "tqdm")
KERAS = ("keras>=3", "numpy<2.6")  # TensorFlow 2.22 fails to import beside NumPy 2.6, yet allows it
# TensorFlow's builds, each with the machines that it is for.
TENSORFLOW = {
    "tensorflow-cpu": "sys_platform == 'linux' and platform_machine == 'x86_64'",
    "tensorflow": "sys_platform != 'linux' or platform_machine != 'x86_64'",
}


def package_files(package: str) -> files.Files:
    """The code of `chainrule` or `autograder`, without the course that an installed copy carries."""
    folder = {"chainrule": files.KIT, "autograder": files.PACKAGE}[package]
    return {
        f"{package}/{name}": path.read_bytes()
        for name, path in files.walk(folder, [".*", "_course"])
        if path.suffix == ".py"
    }


@functools.cache
def kit_wheel() -> tuple[str, bytes]:
    """Return its file name and its bytes."""
    data = {f"chainrule/data/files/{name}": raw for name, raw in files.read_tree(EMBEDDED, [".*"]).items()}
    contents = package_files("chainrule") | data
    staff = metadata.distribution("chainrule")
    fields = [
        "Summary: Checks, data and plots for students of the chainrule course",
        f"Requires-Python: {staff.metadata['Requires-Python']}",
        *(f"Requires-Dist: {requirement}" for requirement in REQUIRES),
        "Provides-Extra: keras",
        *(f"Requires-Dist: {requirement}; extra == 'keras'" for requirement in KERAS),
        *(f"Requires-Dist: {name}; ({where}) and extra == 'keras'" for name, where in TENSORFLOW.items()),
    ]
    # pip skips a wheel whose version it has, so a changed kit must have another.
    version = f"{staff.version}+kit{files.digest(contents, fields)[:8]}"
    return wheel("chainrule-kit", version, contents, fields, staff.read_text("licenses/LICENSE") or "")
