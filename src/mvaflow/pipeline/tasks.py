"""Carries out the order of a step or of publishing, and signs its receipt."""

import os
import time
import traceback
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from mvaflow.atomic import scratch_folder, write_atomically
from mvaflow.errors import EXPECTED, InputError, describe, passing_cause
from mvaflow.parallel import thread_map
from mvaflow.pipeline.job import Job
from mvaflow.pipeline.orders import PublishOrder, StepOrder
from mvaflow.pipeline.state import RunState
from mvaflow.pipeline.store.artifacts import Recipe, Store
from mvaflow.pipeline.store.code import fingerprint
from mvaflow.pipeline.store.packages import imported_afresh
from mvaflow.pipeline.store.publish import publish
from mvaflow.pipeline.store.versions import Version, expand_names
from mvaflow.remote.files import CONNECTIONS
from mvaflow.remote.urls import is_url
from mvaflow.wording import listed

_PAUSE_SECONDS = 1.0


def perform(
    state: RunState,
    task: str,
    threads: int,
    caught: type[Exception] | tuple[type[Exception], ...] = Exception,
) -> bool:
    """Returns whether the task is settled: done, or failed for a reason that another attempt would meet too.

    A failure is noted and not raised. It passes to the tasks downstream and into the report, so that a
    scheduler neither retries bad input nor stops the other studies.
    """
    token, order = state.token(), state.read_order(task)
    product, passing = "", False
    if not (failure := next(filter(None, map(state.failure, order.needs)), None)):
        try:
            product = _twice_if_need_be(state, order, threads, token)
        except caught as error:
            failure, passing = _explain(error, state, task, order), bool(passing_cause(error))
    if state.token() == token:
        state.set_failure(task, failure)
        if not passing:
            state.sign(task, product)
    return not passing


def wanted_version(store: Store, order: PublishOrder, addresses: Mapping[str, str]) -> Version:
    sources = {name: f"{addresses[task]}/{source}" for name, (task, source) in order.published.items()}
    artifacts = [addresses[task] for task in order.needs]
    files = expand_names(store, sources)
    return Version(order.study, order.kind, order.settings, order.options, artifacts, files)


def _twice_if_need_be(state: RunState, order: StepOrder | PublishOrder, threads: int, token: str) -> str:
    """A network file system recovers, and other jobs give their memory back."""
    try:
        return _carry_out(state, order, threads, token)
    except Exception as error:
        if not passing_cause(error):
            raise
    time.sleep(_PAUSE_SECONDS)
    return _carry_out(state, order, threads, token)


def _carry_out(state: RunState, order: StepOrder | PublishOrder, threads: int, token: str) -> str:
    addresses = {task: state.product(task) for task in order.needs}
    for task in (task for task, address in addresses.items() if not address):
        raise InputError(f"it needs {task}, which has not been run.")
    if isinstance(order, StepOrder):
        recipe = order.recipe(addresses, _digest_files(state.store, order, threads))
        if order.recompute or state.store.damage(recipe.address):
            _make_artifact(state, order, recipe, addresses, threads, token)
        return recipe.address
    version = wanted_version(state.store, order, addresses)
    with state.publishing:
        if state.token() == token:
            publish(state.store, version)
    return version.id


def _digest_files(store: Store, order: StepOrder, threads: int) -> dict[str, str]:
    def digest(file: str) -> str:
        return store.digests.digest(order.path(file), seen_as=order.files[file])

    threads = max(threads, CONNECTIONS) if any(map(is_url, order.files)) else threads
    return dict(zip(order.files, thread_map(digest, order.files, threads), strict=True))


def _make_artifact(
    state: RunState, order: StepOrder, recipe: Recipe, addresses: Mapping[str, str], threads: int, token: str
) -> None:
    store = state.store
    code, libraries = fingerprint(order.modules)
    if differing := [name for name, version in recipe.libraries.items() if libraries.get(name) != version]:
        raise InputError(
            f"this job does not find the same {listed(differing)} as when the run was planned. Run again; "
            "if it is a module of your own, put its folder on PYTHONPATH."
        )
    if (code, libraries) != (recipe.code, recipe.libraries):
        raise InputError("mvaflow's code has changed since the run was planned. Run again.")
    module, _, function = recipe.function.partition(":")
    inputs = {name: store.root / address for name, address in recipe.inputs.items()}
    shards = {key: [store.root / addresses[task] for task in tasks] for key, tasks in order.shards.items()}
    with scratch_folder(store.workshop) as output:
        for address in addresses.values() if recipe.files else ():
            _require_unchanged(recipe, store.manifest(address)["recipe"]["files"])
        job = Job(
            recipe.options, inputs, output, Path(order.folder), recipe.seed, threads, recipe.files, shards
        )
        with imported_afresh(order.modules):
            getattr(import_module(module), function)(job)
        _require_unchanged(recipe, _digest_files(store, order, threads))
        if state.token() == token and (differing := store.commit(recipe, output)) and order.recompute:
            raise InputError(
                f"computing it again gave bytes that differ from the stored ones, in {', '.join(differing)}. "
                "The stored result is kept. To start afresh, set another `results`."
            )


def _require_unchanged(recipe: Recipe, digests: Mapping[str, str]) -> None:
    for file, digest in digests.items():
        if recipe.files.get(file, digest) != digest:
            raise InputError(f"{file} changed during the run. Run again.")


def _explain(error: Exception, state: RunState, task: str, order: StepOrder | PublishOrder) -> str:
    cause = describe(error)
    if isinstance(error, OSError) and error.errno and not passing_cause(error):
        path = Path(str(error.filename or state.folder))
        if path.is_relative_to(state.folder) or path.is_relative_to(state.store.workshop):
            cause = f"cannot write to {state.store.results}: {os.strerror(error.errno)}."
    elif not isinstance(error, EXPECTED):
        write_atomically(state.log(task), "".join(traceback.format_exception(error)).encode())
    label = order.label if isinstance(order, StepOrder) else ""
    return cause if cause.startswith(label) else f"{label}: {cause}"
