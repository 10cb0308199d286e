"""Right answers to a Keras lab, written apart from our solutions and with students' habits."""

import json

import psutil
import pytest

from autograder.authoring.build import build
from autograder.authoring.scaffold import init
from autograder.engine.grade_submission import grade_submission
from autograder.engine.sandbox.client import Child
from autograder.model.course import Course
from autograder.model.submission import Submission
from tests.engine.notebooks import at_the_end, below, put
from tests.support import plan_for, solved

FIT = """def fit_model(model, X, y, X_val, y_val, epochs, batch_size):
    {}
    run = model.fit(X, y, batch_size, epochs, validation_data=(X_val, y_val), {})
    return run.history
"""
STEP = """{}
def tape_step(model, loss_fn, optimizer, X, y):
    with tf.GradientTape() as tape:
        loss = loss_fn(y, model(X, training=True)) + sum(model.losses)
    weights = model.trainable_weights
    optimizer.apply(tape.gradient(loss, weights), weights)
    return float(loss)
"""


def fit(before="pass", options=""):
    return "fit_model", lambda nb: put(nb, "fit_model", FIT.format(before, options))


def cell_above_fit(source):
    return "fit_model", lambda nb: below(nb, "test_build_mlp", source)


HABITS = {
    "progress_bars_left_on": fit(options="verbose=1"),
    "checkpoints_and_logs": fit(
        "c = keras.callbacks", "callbacks=[c.ModelCheckpoint('ckpt/best.keras'), c.CSVLogger('log.csv')]"
    ),
    "saves_and_summarizes": fit(
        "model.summary(); model.save('model.keras'); model.save_weights('m.weights.h5')"
    ),
    "clears_the_session_and_seeds": fit("keras.backend.clear_session(); keras.utils.set_random_seed(1)"),
    "dataset_with_prefetch": (
        "fit_model",
        lambda nb: put(
            nb,
            "fit_model",
            "def fit_model(model, X, y, X_val, y_val, epochs, batch_size):\n"
            "    rows = tf.data.Dataset.from_tensor_slices((X, y))\n"
            "    rows = rows.map(lambda *row: row, num_parallel_calls=tf.data.AUTOTUNE).cache()\n"
            "    batches = rows.batch(batch_size).prefetch(tf.data.AUTOTUNE)\n"
            "    return model.fit(batches, epochs=epochs, validation_data=(X_val, y_val)).history",
        ),
    ),
    "traced_with_tf_function": (
        "tape_step",
        lambda nb: put(
            nb,
            "tape_step",
            STEP.format("").replace("def tape_step", "def update").replace("float(loss)", "loss")
            + "def tape_step(*arguments):\n    return float(tf.function(lambda: update(*arguments))())",
        ),
    ),
    "compiles_again_to_run_as_a_graph": fit("model.run_eagerly = False"),
    "asks_for_a_gpu": cell_above_fit(
        "!nvidia-smi\ngpus = tf.config.list_physical_devices('GPU')\n"
        "tf.config.experimental.set_memory_growth(gpus[0], True)"
    ),
    "downloads_mnist_to_play_with": cell_above_fit(
        "import socket\nsocket.socket()\ntoy = build_mlp(784, 10)\ntoy.fit(digits, labels)"
    ),
    "trains_a_trial_model_that_crashes": cell_above_fit(
        "build_mlp(4, 3)(np.ones((2, 4)))\nimport os\nos.abort()"
    ),
    "imports_from_tensorflow_keras": (
        "tape_step",
        lambda nb: put(
            nb, "tape_step", STEP.format("import tensorflow as tf\nfrom tensorflow.keras import layers")
        ),
    ),
    "mixed_precision_at_the_end": (
        "build_mlp",
        lambda nb: at_the_end(nb, "keras.mixed_precision.set_global_policy('mixed_float16')"),
    ),
    "eager_mode_off_at_the_end": (
        "tape_step",
        lambda nb: at_the_end(nb, "tf.compat.v1.disable_eager_execution()"),
    ),
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    init(folder := tmp_path_factory.mktemp("keras") / "course")
    course = Course.open(folder)
    for path in course.notebooks("a3_backprop"):
        if path.stem != "keras_mlp":
            path.unlink()
    build(course, "a3_backprop")
    return folder, plan_for(course, "a3_backprop")


def test_the_warm_parent_has_no_thread_that_a_child_could_wait_for(lab):
    child = Child(lab[1].notebooks[0].policy, {})
    child.close()
    assert psutil.Process(child.sandbox.process.pid).num_threads() == 1


@pytest.mark.parametrize("name", HABITS)
def test_right_work_gets_full_marks(lab, name):
    (folder, plan), (exercise, edit) = lab, HABITS[name]
    edit(nb := solved(folder, "a3_backprop", "keras_mlp"))
    graded = grade_submission(
        plan, Submission("s", {"keras_mlp.ipynb": json.dumps(nb).encode()}, only=[exercise])
    )
    report = graded.reports["keras_mlp"][f"test_{exercise}"]
    assert report.headline.startswith("all "), report.text
    assert not graded.results["keras_mlp"].doubts
