"""Working through many entries at once, with no core waiting while another has work."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import ExitStack, contextmanager
from itertools import islice

from dlcg.errors import NotJudged
from dlcg.judging.machine import Machine
from dlcg.sandbox.watchdog import Cancelled, Postponed

# Each round takes on what lasts up to this many seconds, and postpones the rest.
_ROUNDS = (10, 100, 1000, math.inf)


def quickest_first[Item, Done](
    work: Callable[[Item], Done],
    items: Iterable[Item],
    machine: Machine,
    width: int,
    seconds: float = math.inf,
) -> Iterator[Done]:
    """Yield each answer as it comes, with one item's fault stopping no other.

    What cannot be done within `seconds` is left undone.
    """
    cancelled, end = machine.sandbox.cancelled, time.monotonic() + seconds
    alarm = threading.Timer(min(seconds, threading.TIMEOUT_MAX), cancelled.set)
    alarm.daemon = True
    waiting = [(0.0, item) for item in items]
    faults: list[NotJudged] = []
    with _pool(machine, width) as pool, ExitStack() as stack:
        alarm.start()
        stack.callback(alarm.cancel)
        for patience in _ROUNDS:
            left = end - time.monotonic()
            machine.patience = min(left, patience if len(waiting) > 1 else math.inf)
            waiting.sort(key=lambda each: each[0])
            due = [item for needs, item in waiting if needs <= machine.patience]
            del waiting[: len(due)]
            machine.company = len(due)
            futures = {pool.submit(work, item): item for item in due}
            for future in as_completed(futures):
                item = futures.pop(future)
                machine.company = max(1, len(futures))
                try:
                    answer = future.result()
                except Postponed as postponed:
                    waiting.append((postponed.seconds, item))
                except NotJudged as fault:
                    faults.append(fault)
                except Cancelled:
                    if time.monotonic() < end:
                        raise
                else:
                    yield answer
    if faults:
        raise NotJudged("\n".join(map(str, faults)))


def in_order[Item, Done](
    work: Callable[[Item], Done], items: Iterator[Item], machine: Machine, width: int
) -> Generator[Done]:
    """Yield each answer as it comes. An item is taken only when there is room to start on it."""
    with _pool(machine, width) as pool:
        running: set[Future[Done]] = set()
        while (due := list(islice(items, width - len(running)))) or running:
            machine.company = len(running) + len(due)
            running |= {pool.submit(work, item) for item in due}
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)


@contextmanager
def _pool(machine: Machine, width: int) -> Iterator[ThreadPoolExecutor]:
    """Leaving it stops whatever is still running."""
    pool = ThreadPoolExecutor(width)
    try:
        yield pool
    finally:
        machine.sandbox.cancelled.set()
        pool.shutdown(cancel_futures=True)
        machine.sandbox.cancelled.clear()
        machine.patience, machine.company = math.inf, 1
