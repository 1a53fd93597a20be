"""Wall-clock times."""

import statistics
import time
from collections.abc import Callable


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def in_turn(*jobs: Callable[[], object], runs: int = 5, warming: int = 1) -> list[float]:
    """Each one's median, after some first runs."""
    rounds = [[seconds(job) for job in jobs] for _ in range(warming + runs)]
    return [statistics.median(own) for own in zip(*rounds[warming:], strict=True)]
