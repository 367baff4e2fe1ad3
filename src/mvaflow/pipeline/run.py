"""Compares what a config asks for with what the store has, and hands out the orders."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from mvaflow.digests import DigestCache
from mvaflow.parallel import available_cores, thread_map
from mvaflow.pipeline.orders import REPORT, PublishOrder, StepOrder, write_orders
from mvaflow.pipeline.plan import RunPlan
from mvaflow.pipeline.reporting import check_report_path, report_is_current
from mvaflow.pipeline.shards import is_shard
from mvaflow.pipeline.state import RunState
from mvaflow.pipeline.store.publish import is_published
from mvaflow.pipeline.tasks import wanted_version
from mvaflow.remote.files import CONNECTIONS, File
from mvaflow.remote.urls import is_url

LARGE_BYTES = 500 * 10**6
"""A cluster's submitting machine, or a dry run, reads no more than this of a study's new files."""


class Run:
    """One run of a config. It writes nothing before `begin`."""

    def __init__(self, plan: RunPlan) -> None:
        self.state = RunState(plan.results.resolve())
        self.orders = write_orders(plan)
        self.pending: set[str] = set()
        """The tasks that have work to do, or that need one that has."""
        self.addresses: dict[str, str] = {}
        """By task, where its artifact belongs, as far as that is known before the jobs run."""
        self._versions: dict[str, str] = {}

    @property
    def shards(self) -> dict[str, StepOrder]:
        return {task: o for task, o in self.orders.items() if is_shard(task) and isinstance(o, StepOrder)}

    def force(self, tasks: Collection[str]) -> None:
        """Have these steps computed again, whatever the store holds."""
        for task in tasks:
            if isinstance(order := self.orders[task], StepOrder):
                self.orders[task] = replace(order, recompute=True)
        self.pending.update(tasks)

    def survey(self, read_large_files: bool, writes: bool) -> None:
        """Work out what is pending."""
        store = self.state.store
        store.digests = DigestCache(store.digests.folder, writes)
        digests = self._digest_files(read_large_files)
        stored = {task for task in self.orders if not is_shard(task) and self._is_stored(task, digests)}
        self._drop_idle_shards(stored)
        for task, order in self.orders.items():
            if isinstance(order, StepOrder):
                done = task in stored or (is_shard(task) and self._is_stored(task, digests))
            elif self.pending.intersection(order.needs):
                done = False
            elif isinstance(order, PublishOrder):
                version = wanted_version(store, order, self.addresses)
                self._versions[task] = version.id
                done = is_published(store, version)
            else:
                done = report_is_current(self.state, order)
            if not done or self.pending.intersection(order.needs):
                self.pending.add(task)

    def begin(self, read_large_files: bool = True, partial: bool = False) -> None:
        """Take the results folder, and leave an order for each task and a receipt for each that is done."""
        check_report_path(self.state)
        self.state.claim(partial)
        self.survey(read_large_files, writes=True)
        products = self.addresses | self._versions
        for task, order in self.orders.items():
            self.state.write_order(task, order)
            if task in self.pending:
                self.state.receipt(task).unlink(missing_ok=True)
            elif task != REPORT:
                self.state.sign(task, products[task])

    def _is_stored(self, task: str, digests: Mapping[str, str]) -> bool:
        """Works out the step's address, if the digests and those of its inputs are known."""
        order = self.orders[task]
        if not isinstance(order, StepOrder) or not order.files.keys() <= digests.keys():
            return False
        if not all(upstream in self.addresses for upstream in order.inputs.values()):
            return False
        self.addresses[task] = order.recipe(self.addresses, digests).address
        return not self.state.store.damage(self.addresses[task])

    def _drop_idle_shards(self, stored: Collection[str]) -> None:
        """A step that is stored needs no shards, so they are neither checked nor made again."""
        needed: set[str] = set()
        for task, order in reversed(list(self.orders.items())):
            if not isinstance(order, StepOrder):
                continue
            if is_shard(task) and task not in needed:
                del self.orders[task]
                self.pending.discard(task)
            elif task in stored and not self.pending.intersection([task, *order.shard_tasks]):
                self.orders[task] = replace(order, shards={})
            else:
                needed.update(order.needs)

    def _digest_files(self, read_large_files: bool) -> dict[str, str]:
        """Files that are left out are digested by the job that reads them."""
        cache = self.state.store.digests
        by_study: dict[str, dict[str, int]] = {}
        places: dict[str, File] = {}
        for order in self.orders.values():
            if isinstance(order, StepOrder):
                sizes = {file: seen[0] for file, seen in order.files.items() if seen}
                by_study.setdefault(order.study, {}).update(sizes)
                places |= {file: order.path(file) for file in sizes if file not in places}
        digests = thread_map(cache.known, places.values(), CONNECTIONS if any(map(is_url, places)) else 1)
        known = {file: digest for file, digest in zip(places, digests, strict=True) if digest}
        wanted: dict[str, File] = {}
        for sizes in by_study.values():
            new = {file: places[file] for file in sizes if file not in known}
            if read_large_files or sum(sizes[file] for file in new) < LARGE_BYTES:
                wanted |= new
        return known | dict(
            zip(wanted, thread_map(cache.digest, wanted.values(), available_cores()), strict=True)
        )
