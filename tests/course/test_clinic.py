"""What clinic.ipynb says of its patients before their repair. Its claims cover them afterwards."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from assignments.a4_training import clinic_patients
from autograder.authoring.source import SourceNotebook
from autograder.model.cells import Role
from tests.course.support import SOURCE, solutions

CHANCE, EPOCH = np.log(10), 80


@pytest.fixture(scope="module")
def ward():
    """The names that the experiments set when they run on the trainers as released."""
    source = SourceNotebook(SOURCE / "a4_training/clinic.ipynb")
    names = dict(vars(solutions("a4_training", "clinic")))
    plt.switch_backend("Agg")
    for cell in source.cells[:-1]:
        if cell.role == Role.ANSWER and (patient := getattr(clinic_patients, cell.grade_id, None)):
            exec(source.edited(patient, patient.starter)[cell.grade_id], names)
        elif cell.role == Role.EXPERIMENT:
            exec(cell.source, names)
    plt.close("all")
    return names


def test_the_first_loss_gives_patient_1_away(ward):
    assert ward["patient_1"]["loss"][0] > 10 * CHANCE and ward["patient_1"]["loss"][-EPOCH:].mean() > 2


def test_no_penalty_changes_patient_2_which_overfits(ward):
    first, *others = ward["patient_2"].values()
    assert all(np.array_equal(first[key], other[key]) for other in others for key in first)
    assert first["val"][-1] > first["val"].min() + 0.1


def test_the_tiny_set_gives_patient_3_away(ward):
    log = ward["patient_3"]
    assert log["tiny"] > 0.2 and ward["healthy"]["val"][-1] + 0.15 < log["val"][-1] < 1.5


def test_only_the_gradient_check_gives_patient_4_away(ward):
    log = ward["patient_4"]
    assert log["tiny"] < 0.05 and abs(log["loss"][0] - CHANCE) < 0.05
    assert 0.02 < np.mean(log["val"] - ward["healthy"]["val"]) < 0.25
    assert ward["patient_4_suspects"] == ["W0", "b0"]


def test_patient_5_unlearns_from_the_second_epoch(ward):
    losses = ward["patient_5"]["loss"]
    np.testing.assert_allclose(losses[:EPOCH], ward["healthy"]["loss"][:EPOCH], rtol=1e-3)
    assert losses[EPOCH] > 2.5 and abs(losses[-EPOCH:].mean() - CHANCE) < 0.05


def test_the_update_ratio_gives_patient_6_away(ward):
    log, healthy = ward["patient_6"], ward["healthy"]
    assert log["ratio"][0] == pytest.approx(healthy["ratio"][0], rel=1e-3)
    assert log["ratio"][10] > 4 * healthy["ratio"][10]
    assert log["val"][0] < healthy["val"][0] and not log["val"][-1] < 2


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("train_with_penalty", {"reg": 0.1}),
        ("train_layer_by_layer", {}),
        ("train_in_slices", {}),
        ("train_in_pieces", {"piece_size": 2}),
    ],
)
def test_the_gradient_check_cannot_see_these_bugs(ward, name, settings):
    assert ward["suspects_in"](ward[name], **settings) == []
