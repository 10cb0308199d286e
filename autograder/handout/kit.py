"""The students' wheel: `chainrule/` and the public data, with nothing of the staff's."""

import functools
import tempfile
from collections.abc import Collection
from importlib import metadata
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from autograder.model import files
from chainrule import libraries
from chainrule.data.storage import EMBEDDED


def package_files(package: str) -> files.Files:
    """The code of `chainrule` or `autograder`, without the course that an installed copy carries."""
    folder = {"chainrule": files.KIT, "autograder": files.PACKAGE}[package]
    return {
        f"{package}/{name}": path.read_bytes()
        for name, path in files.walk(folder, [".*", "_course"])
        if path.suffix == ".py"
    }


def requirements(names: Collection[str]) -> list[Requirement]:
    """These of chainrule's own dependencies, each with its versions and platforms."""
    declared = map(Requirement, metadata.requires("chainrule") or ())
    return [
        each for each in declared if canonicalize_name(each.name) in names and "extra" not in str(each.marker)
    ]


@functools.cache
def kit_wheel(with_data: bool = True) -> tuple[str, bytes]:
    """Return its file name and its bytes, which are the same whenever its contents are."""
    staff, contents = metadata.distribution("chainrule"), package_files("chainrule")
    if with_data:
        contents |= {
            f"chainrule/data/files/{name}": raw for name, raw in files.read_tree(EMBEDDED, [".*"]).items()
        }
    project = {
        "name": "chainrule-kit",
        "description": "Checks, data and plots for students of a course that chainrule grades",
        "requires-python": staff.metadata["Requires-Python"],
        "dependencies": [str(each) for each in requirements(libraries.NEEDS)],
        "optional-dependencies": {
            extra: [str(each) for names in supplies.values() for each in requirements(names)]
            for extra, supplies in libraries.EXTRAS.items()
        },
    }
    # pip skips a wheel whose version it has, so a changed kit must have another.
    project["version"] = f"{staff.version}+kit{files.digest(contents, project)[:8]}"
    config = {
        "project": project,
        "tool": {"hatch": {"build": {"packages": ["chainrule"], "ignore-vcs": True}}},
    }
    with tempfile.TemporaryDirectory() as folder:
        files.write_tree(
            Path(folder), contents | {"LICENSE": (staff.read_text("licenses/LICENSE") or "").encode()}
        )
        wheel = Path(next(WheelBuilder(folder, config=config).build(directory=folder, versions=["standard"])))
        return wheel.name, wheel.read_bytes()
