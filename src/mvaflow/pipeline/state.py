"""What the scheduler and its jobs tell each other, through files under results/.mvaflow/.

A task's order says what to do, and its receipt that it has been tried. Receipts are the outputs that
Snakemake sees: it deletes a job's outputs before the job and after a failure, so it never gets an artifact.
"""

import json
import shutil
import uuid
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mvaflow.atomic import write_atomically
from mvaflow.errors import InputError
from mvaflow.jsonfiles import json_bytes, read_json
from mvaflow.pipeline.orders import Order, order_type
from mvaflow.pipeline.starting import server_file
from mvaflow.pipeline.store.artifacts import Store


class RunState:
    def __init__(self, results: Path) -> None:
        self.store = Store(results)
        self.folder = self.store.state
        self.report = results / "report.html"
        # The system frees these locks when their holder dies, however it dies.
        self._run_lock = FileLock(self.folder / "run.lock", blocking=False, is_singleton=True)
        self.publishing = FileLock(self.folder / "publish.lock", is_singleton=True)

    def claim(self, partial: bool = False) -> None:
        """Take the results folder, disown the jobs of any earlier run, and clear up after them."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._run_lock.acquire()
        except Timeout:
            raise InputError(
                f"Another mvaflow is working in {self.store.results}. Wait for it, or set another `results`."
            ) from None
        with self.publishing:
            write_atomically(self.folder / "run", json_bytes({"token": uuid.uuid4().hex, "partial": partial}))
            for name in ("orders", "failures"):
                shutil.rmtree(self.folder / name, ignore_errors=True)
            server_file(self.store.results).unlink(missing_ok=True)
            self.store.clear_scratch()

    def release(self) -> None:
        self._run_lock.release()

    def token(self) -> str:
        """Changes with each run. A job that outlives a killed run sees that, and discards its work."""
        return read_json(self.folder / "run")["token"]

    def is_partial(self) -> bool:
        """Whether the run may stop short of publishing, as with --until."""
        return read_json(self.folder / "run")["partial"]

    def receipt(self, task: str) -> Path:
        return self.folder / "receipts" / task

    def log(self, task: str) -> Path:
        return self.folder / "logs" / f"{task}.log"

    def write_order(self, task: str, order: Order) -> None:
        write_atomically(self.folder / "orders" / task, json.dumps(vars(order)).encode())

    def read_order(self, task: str) -> Any:
        return order_type(task)(**read_json(self.folder / "orders" / task))

    def sign(self, task: str, product: str) -> None:
        """`product` is an artifact's address, or a version's id. A receipt that says so keeps its date."""
        if self.product(task) != product or not self.receipt(task).exists():
            write_atomically(self.receipt(task), product.encode())

    def product(self, task: str) -> str:
        """What the receipt names; nothing if the task is not done."""
        return _text(self.receipt(task))

    def set_failure(self, task: str, cause: str | None) -> None:
        if cause:
            write_atomically(self.folder / "failures" / task, cause.encode(errors="replace"))
        else:
            (self.folder / "failures" / task).unlink(missing_ok=True)

    def failure(self, task: str) -> str | None:
        """Why a task has failed in this run; None if it has not."""
        return _text(self.folder / "failures" / task) or None


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.is_file() else ""
