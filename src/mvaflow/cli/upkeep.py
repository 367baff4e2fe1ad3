"""`mvaflow verify` and `gc`."""

from pathlib import Path
from typing import Annotated

import typer

from mvaflow.cli.versions import Results
from mvaflow.errors import InputError


def verify(results: Results = Path("results")) -> None:
    """Check that no stored or published file is damaged."""
    from mvaflow.pipeline.store.artifacts import Store
    from mvaflow.pipeline.store.upkeep import problems

    store = Store(results)
    if found := list(problems(store)):
        listed = "".join(f"\n  {problem}" for problem in found)
        raise InputError(f"{results} is damaged:{listed}\n`mvaflow run` rebuilds what its config needs.")
    print(f"All {len(store.addresses())} artifacts and all published files match their digests.")


def gc(
    keep: Annotated[
        int | None,
        typer.Option(min=0, help="Keep only this many of each study's latest versions."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only say what would be deleted.")] = False,
    results: Results = Path("results"),
) -> None:
    """Delete stored files that no version needs. The published version always stays."""
    from mvaflow.pipeline.state import RunState
    from mvaflow.pipeline.store.upkeep import collect, find_garbage
    from mvaflow.pipeline.store.versions import histories

    state = RunState(results)
    histories(state.store)  # Before a lock is made in a folder that is not ours.
    state.claim()
    garbage = find_garbage(state.store, keep)
    megabytes = sum(map(state.store.size, garbage.addresses)) / 1e6
    if not dry_run:
        collect(state.store, garbage)
    print(
        f"{'Would delete' if dry_run else 'Deleted'} {len(garbage.records)} versions and "
        f"{len(garbage.addresses)} artifacts: {megabytes:,.1f} MB."
    )
