"""Read nbgrader_config.py as nbgrader's own commands do."""

import logging
import os
import sys
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config, JSONFileConfigLoader, PyFileConfigLoader

from autograder.model.errors import Refusal

LOADERS = {"nbgrader_config.py": PyFileConfigLoader, "nbgrader_config.json": JSONFileConfigLoader}
# Sections from old releases of nbgrader, which it still translates.
OUTDATED = {"NbGrader", "NbGraderConfig", "BasicConfig", "BaseNbGraderApp", "BaseApp"}
OUTDATED |= {"TransferApp", "BaseNbConvertApp"}


def read_config() -> Config:
    """For the course in the working directory. Modules beside the file, such as a late plugin, import."""
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    config = Config()
    for place in [*reversed(jupyter_config_path()), os.getcwd()]:
        for name, loader in LOADERS.items():
            if (path := Path(place, name)).is_file():
                try:
                    config.merge(loader(name, place, log=logging.getLogger()).load_config())
                except Exception as error:
                    raise Refusal(f"{path} could not be read: {type(error).__name__}: {error}") from None
    if OUTDATED & config.keys() or "course_id" in config.Exchange:
        from nbgrader.apps.baseapp import NbGrader  # too slow to import for every course

        app = NbGrader(log=logging.Logger("config", logging.ERROR))
        app.update_config(config)
        config = app.config
    config.CourseDirectory.root = os.path.abspath(config.CourseDirectory.get("root", "."))
    return config
