"""Edit a notebook as students do."""

from tests.support import by_id, cell


def place(nb, grade_id):
    return nb["cells"].index(by_id(nb, grade_id))


def put(nb, grade_id, source):
    by_id(nb, grade_id)["source"] = source


def below(nb, grade_id, *sources, kind="code"):
    at = place(nb, grade_id) + 1
    nb["cells"][at:at] = [cell(source, kind) for source in sources]


def at_the_end(nb, *sources, kind="code"):
    nb["cells"] += [cell(source, kind) for source in sources]


def in_the_experiment_below(nb, grade_id, source):
    later = nb["cells"][place(nb, grade_id) :]
    experiment = next(each for each in later if "experiment" in each["metadata"].get("tags", ()))
    experiment["source"] = f"{source}\n{experiment['source']}"


def saved(nb, grade_id, text):
    by_id(nb, grade_id)["outputs"] = [{"output_type": "stream", "name": "stdout", "text": text}]
