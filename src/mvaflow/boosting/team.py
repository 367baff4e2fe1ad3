"""Threads that share a training without returning to Python between its steps.

A training is a chain of phases, each cut into tasks. Every thread runs the same loop:

    while True:
        task = claim(team)
        if task < 0:
            return
        ...  # do it
        if finish(team):
            publish(team, plan_the_next_phase())

Nobody waits for a thread that holds no task, so a busy machine slows the team but cannot stall it.
"""

from collections.abc import Callable
from threading import Thread

import numpy as np

from mvaflow.arrays import IntArray
from mvaflow.intrinsics import atomic_add, atomic_load, atomic_replace, inner, yield_core

# Tasks are numbered through all phases. The counters are a cache line apart.
_CLAIMED, _FINISHED, _PUBLISHED, _FIRST, _OVER = 0, 8, 16, 17, 18
_SPINS_BEFORE_YIELDING = 2000


def run_team(work: Callable[[IntArray], None], threads: int) -> None:
    """Run `work(team)` in each thread. The first phase has one task."""
    team = np.zeros(24, np.int64)
    team[_PUBLISHED] = 1
    others = [Thread(target=work, args=(team,)) for _ in range(threads - 1)]
    for thread in others:
        thread.start()
    try:
        work(team)
    finally:
        for thread in others:
            thread.join()


@inner
def claim(team: IntArray) -> int:
    """Wait for a task and return its number within its phase, or -1 when the work is over."""
    spins = 0
    while not atomic_load(team, _OVER):
        ticket = atomic_load(team, _CLAIMED)
        if ticket < atomic_load(team, _PUBLISHED):
            if atomic_replace(team, _CLAIMED, ticket, ticket + 1):
                return ticket - team[_FIRST]
        elif spins < _SPINS_BEFORE_YIELDING:
            spins += 1
        else:
            yield_core()
    return -1


@inner
def finish(team: IntArray) -> bool:
    """Report a task as done. True for the last of its phase: that thread must publish the next."""
    published = atomic_load(team, _PUBLISHED)
    return atomic_add(team, _FINISHED, 1) + 1 == published


@inner
def publish(team: IntArray, n_tasks: int) -> None:
    """Open the next phase; with no tasks, end the work."""
    team[_FIRST] = team[_PUBLISHED]
    if n_tasks:
        atomic_add(team, _PUBLISHED, n_tasks)
    else:
        atomic_add(team, _OVER, 1)
