"""`from chainrule.quiet import keras, tf` imports both without their start-up log lines."""

import contextlib
import functools
import gc
import os
import platform
import sys
import typing
from typing import Any

from chainrule import skip_unattempted
from chainrule.errors import TensorFlowMissing

NO_WHEEL = {("Darwin", "x86_64"): "Intel Macs", ("Windows", "ARM64"): "Windows on ARM"}

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # it announces itself whatever the log level


def _advice(error: ImportError) -> str:
    elsewhere = "Run this notebook on Google Colab or on your course's server."
    if machines := NO_WHEEL.get((platform.system(), platform.machine())):
        return f"This notebook needs TensorFlow, which has no build for {machines}.\n{elsewhere}"
    reason = str(error).strip().partition("\n")[0]
    state = "is not installed" if error.name in ("tensorflow", "keras") else f"does not load here ({reason})"
    return (
        f"This notebook needs TensorFlow, which {state}.\n"
        "To get it, run `%pip install tensorflow` in a new cell, and then restart the kernel.\n"
        f"If that fails: {elsewhere}"
    )


def _without_traceback(kind: type, error: BaseException, trace: Any, usual: Any = sys.excepthook) -> None:
    if isinstance(error, TensorFlowMissing):
        print(error, file=sys.stderr)
    else:
        usual(kind, error, trace)


try:
    import keras
    import tensorflow as tf
except ImportError as error:
    skip_unattempted.install()
    sys.excepthook = _without_traceback
    raise TensorFlowMissing("TensorFlow", _advice(error)) from None

tf.get_logger().setLevel("ERROR")

__all__ = ["keras", "tf"]


def prepare_for_forks() -> None:
    """The grader calls this in the process that it forks for each submission.

    Run no operation here: it would start threads, which a forked child lacks and would wait for.
    """
    tf.debugging.disable_traceback_filtering()
    gc.set_threshold(50_000)  # building a model makes many small objects, and few of them garbage
    with contextlib.suppress(ImportError, AttributeError):  # private, and only a matter of speed
        from tensorflow.python import pywrap_tfe
        from tensorflow.python.framework import kernels, op_def_registry

        # TensorFlow wraps each new kind of eager operation in a function and optimizes that, which takes far
        # longer than the operation. On a CPU the same kernel runs either way.
        set_option = pywrap_tfe.TFE_ContextOptionsSetRunEagerOpAsFunction
        pywrap_tfe.TFE_ContextOptionsSetRunEagerOpAsFunction = lambda options, _: set_option(options, False)
        op_def_registry.get("AddV2")  # the first look-up in each table fills it
        kernels.get_registered_kernels_for_op("AddV2")
    if sys.version_info < (3, 12):  # each `isinstance` of a protocol lists its members anew
        private = vars(typing)
        private["_get_protocol_attrs"] = functools.cache(private["_get_protocol_attrs"])
