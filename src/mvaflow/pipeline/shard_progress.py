"""One line that counts the files and events of a run's shards, wherever their jobs run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import TextIO

from mvaflow.jsonfiles import read_json
from mvaflow.pipeline.run import Run
from mvaflow.pipeline.shards import COUNTS
from mvaflow.progress import reading_progress

_PAUSE_SECONDS = 1.0


@contextmanager
def showing_shards(run: Run, stream: TextIO | None = None) -> Iterator[None]:
    """Meanwhile a thread looks for the receipts of the pending shards."""
    waiting = {task: len(order.options["files"]) for task, order in run.shards.items() if task in run.pending}
    state, ended = run.state, Event()

    def watch() -> None:
        with reading_progress(sum(waiting.values()), stream) as advance:
            is_last = False
            while waiting and not is_last:
                is_last = ended.wait(_PAUSE_SECONDS)
                for task in list(waiting):
                    with suppress(OSError):  # A network file system may not show the artifact yet.
                        if address := state.product(task):
                            n_events = read_json(state.store.root / address / COUNTS)["events"]
                            advance(waiting.pop(task), n_events)

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
