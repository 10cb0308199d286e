"""`chainrule similar`: read the class, the course's own answers and earlier terms, and rank the pairs."""

import gc
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autograder.engine import pool
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.similarity.clues import Clue
from autograder.similarity.ranking import Held, RankedPair, Rarity, rank
from autograder.similarity.work import Reader, Source

SOLUTIONS = "(our solutions)"
QUOTED_RUNS = 9  # runs of four words that are also in the model answer: twelve words, if in one passage
MOST_COMPARISONS = 30_000_000  # students times all submissions; each takes about 100 bytes


@dataclass
class Comparison:
    reader: Reader
    sources: list[Source]  # the class, then our solutions, then earlier terms
    students: int
    rarities: dict[str, Rarity]
    pairs: list[RankedPair]
    clues: Counter[Clue]  # how many people have each
    people: int
    left_out: dict[str, str]  # the cause, by name
    quotes: list[tuple[int, str]]  # a student, and a written answer that has much of the model answer


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def _earlier(course: Course, assignment: str, folder: Path) -> Iterator[Source]:
    """`folder` is a `submitted/` folder, the course around one, or a folder of notebooks."""
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder. Give --against an earlier term's submitted/ folder.")
    submitted = course.directory.submitted_directory
    if (folder / Path(submitted).name).is_dir():
        folder /= Path(submitted).name
    if folder.resolve() == (course.root / submitted).resolve():
        raise Refusal(f"{folder} is this term's own class. Give --against an earlier term's folder.")
    entries = [
        path for path in _visible(folder) if path.is_dir() or path.suffix.lower() in (".ipynb", ".zip")
    ]
    # If the assignment had another name then, its notebooks are recognized by their content.
    named = [Source(str(path), path / assignment) for path in entries if (path / assignment).is_dir()]
    yield from named or (Source(str(path), path) for path in entries)


def _read(reader: Reader, item: tuple[int, Source]) -> tuple[int, Held, set[Clue], list[str]]:
    work = reader.read(item[1])
    return item[0], work.held(), work.clues, work.problems


def _quotes(reader: Reader, ours: Source, works: list[Held]) -> list[tuple[int, str]]:
    """One answer in many hardly moves a pair's score, yet no student should have seen these words."""
    found = [
        (len(model.features.keys() & held[name].tolist()), at, name)
        for name, model in reader.read(ours).answers.items()
        for at, held in enumerate(works)
        if model.written and name in held
    ]
    return [(at, name) for runs, at, name in sorted(found, reverse=True) if runs >= QUOTED_RUNS]


def compare(
    course: Course,
    assignment: str,
    against: Sequence[Path] = (),
    partners: Mapping[str, str] | None = None,
    jobs: int = 0,
) -> Comparison:
    """`partners` gives the group of each student who has one."""
    students = course.students("submitted", assignment)
    if not students:
        raise Refusal(f"Nobody has handed in {assignment}. Run `chainrule collect {assignment}`.")
    sources = [
        Source(each, course.path("submitted", assignment, each), course.path("autograded", assignment, each))
        for each in students
    ]
    sources.append(Source(SOLUTIONS, course.path("source", assignment)))
    terms = {folder: list(_earlier(course, assignment, folder)) for folder in against}
    sources += {each.path.resolve(): each for term in terms.values() for each in term}.values()
    if len(students) * len(sources) > MOST_COMPARISONS:
        raise Refusal(
            f"{len(students):,} students against {len(sources):,} submissions is past the limit of "
            f"{MOST_COMPARISONS:,} pairs. Compare with fewer earlier terms at a time."
        )
    groups = np.arange(len(sources))
    first: dict[str, int] = {}
    for at, student in enumerate(students):
        if partners and partners.get(student):
            groups[at] = first.setdefault(partners[student], at)

    reader, works = Reader(course, assignment), [Held() for _ in sources]
    by_group: dict[int, set[Clue]] = {}
    left_out = {}
    gc.freeze()  # parsing sets off many collections, which would each walk all that was imported
    for at, held, clues, problems in pool.run(
        _read, reader, enumerate(sources), len(sources), jobs, "Reading"
    ):
        works[at] = held
        by_group.setdefault(groups[at], set()).update(clues)
        if at < len(students) and (problems or not held):
            left_out[students[at]] = "; ".join(problems) or "no answers were found"
    gc.unfreeze()
    answered = {source.path.resolve() for source, held in zip(sources, works, strict=True) if held}
    for folder, term in terms.items():
        if not any(each.path.resolve() in answered for each in term):
            raise Refusal(f"{folder} holds no answers to {assignment}. Give --against a submitted/ folder.")

    rarities = {name: Rarity(name, works, groups) for name in sorted(set().union(*works))}
    pairs = rank(list(rarities.values()), groups, len(students))
    counts = Counter(clue for clues in by_group.values() for clue in clues)
    quotes = _quotes(reader, sources[len(students)], works[: len(students)])
    return Comparison(
        reader, sources, len(students), rarities, pairs, counts, len(by_group), left_out, quotes
    )
