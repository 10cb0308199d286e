"""The answers to one question, in the order in which they are marked."""

import random
from collections import defaultdict

from autograder.marking.likeness import arrange
from autograder.marking.work import Answer

FEW = 0.1  # so many new answers go at the end, since arranging a large class afresh keeps everyone waiting


class Pile:
    def __init__(self) -> None:
        self.answers: dict[str, Answer] = {}  # by student, and none of them blank
        self.order: list[str] = []
        self.shuffled: list[str] = []
        # These are by digest.
        self.writers: dict[str, list[str]] = {}
        self.neighbours: dict[str, list[tuple[str, float]]] = {}

    def update(self, changes: dict[str, Answer | None]) -> None:
        self.answers = {student: answer for student, answer in (self.answers | changes).items() if answer}
        writers = defaultdict(list)
        for student, answer in self.answers.items():
            writers[answer.digest].append(student)
        digests = [digest for digest in self.writers | writers if digest in writers]
        if len(writers.keys() - self.neighbours.keys()) > FEW * len(writers):
            digests.sort()  # so that the order tells nothing of the students' names
            found = arrange([self.answers[writers[digest][0]].text for digest in digests])
            self.neighbours = {
                digest: [(digests[other], cosine) for other, cosine in near]
                for digest, near in zip(digests, found.neighbours, strict=True)
            }
            digests = [digests[at] for at in found.order]
        self.writers = {digest: writers[digest] for digest in digests}
        self.order = [student for students in self.writers.values() for student in students]
        self.shuffled = random.Random(0).sample(self.order, len(self.order))

    def duplicates(self, student: str) -> list[str]:
        return [other for other in self.writers[self.answers[student].digest] if other != student]
