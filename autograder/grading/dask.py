"""Run the grading task on a Dask cluster. Workers get bytes and return bytes, so they share no files."""

import concurrent.futures
import itertools
import logging
import pickle
import socket
import sys
from collections.abc import Iterator

from autograder.engine.grade_submission import Graded, grade_submission
from autograder.model import files
from autograder.model.errors import Refusal
from autograder.model.plan import Plan
from autograder.model.submission import Submission

CONNECT_SECONDS = 10
WORKER_SECONDS = 3600  # a batch queue can be slow to start them


def _task(plan: Plan, submission: Submission, digest: str) -> Graded:
    try:
        if digest != files.code_digest():
            raise Refusal("It has another version of chainrule. Install the same one on every worker.")
        return grade_submission(plan, submission)
    except Refusal as refusal:
        raise Refusal(f"The Dask worker on {socket.gethostname()} cannot grade. {refusal}") from None


def run_on_dask(address: str, plan: Plan, submissions: Iterator[Submission]) -> Iterator[Graded]:
    try:
        import distributed
    except ImportError:
        raise Refusal(
            '--scheduler needs Dask. In a checkout of chainrule, run: pip install ".[dask]"'
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Refusal(
            f"No Dask scheduler answers at {address} ({error}). Check the address, and that it runs."
        ) from None
    with client:
        try:
            if not client.nthreads():
                print(f"Waiting for a worker to join {address}.", file=sys.stderr)
                client.wait_for_workers(1, timeout=WORKER_SECONDS)
            # A task, not scattered data: the scheduler can then make it again if a worker dies.
            shared = client.submit(pickle.loads, pickle.dumps(plan), pure=False)
            running, window = distributed.as_completed(loop=client.loop), 0
            for done in itertools.count():
                if done % 50 == 0:
                    window = 3 * sum(client.nthreads().values()) + 1
                for submission in itertools.islice(submissions, max(0, window - running.count())):
                    running.add(client.submit(_task, shared, submission, files.code_digest(), pure=False))
                if running.is_empty():
                    return
                yield next(running).result()
        except (OSError, concurrent.futures.CancelledError, distributed.KilledWorker, ImportError) as error:
            raise Refusal(
                f"The cluster at {address} failed ({type(error).__name__}: {error}). Check that it runs "
                "and that its workers have chainrule, then run the command again: finished work is kept."
            ) from None
