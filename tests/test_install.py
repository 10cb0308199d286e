"""The package is self-sufficient outside the checkout."""

import pytest

from autograder.model import files
from tests.installed import install
from tests.support import ROOT, auto_scores, run


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.slow
def test_demo_and_init_work_when_installed(tmp_path, origin):
    if origin == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    scripts = install(tmp_path / "env", f"git+{ROOT.as_uri()}" if origin == "git" else None)
    where = run(
        tmp_path, scripts / "python", "-c", "import autograder, chainrule; print(autograder, chainrule)"
    )
    assert where.count(str(tmp_path / "env")) == 2
    said = run(tmp_path, scripts / "chainrule", "demo")
    totals = sorted(
        sum(filter(None, each.values())) for each in auto_scores(tmp_path / "demo", "a1_knn").values()
    )
    assert (len(totals), totals[0], totals[-1]) == (30, 0, 49) and len(set(totals)) > 10
    assert "simulated-30" in said and "knn.html" in said
    run(tmp_path, scripts / "chainrule", "init", "mine")
    made = files.read_tree(tmp_path / "mine").keys()
    assert {"nbgrader_config.py", "source/a1_knn/knn.ipynb", "datasets/staff/fashion_mnist.npz"} <= made
    assert len({name.split("/")[1] for name in made if name.startswith("source/a")}) == 7
    assert "is not empty" in run(tmp_path, scripts / "chainrule", "demo", "mine", ok=False)
