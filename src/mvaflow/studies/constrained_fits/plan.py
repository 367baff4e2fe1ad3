"""A constrained fit is one step, toys included."""

from mvaflow.pipeline.step import Step, as_named
from mvaflow.seeds import derive_seed
from mvaflow.studies.constrained_fits.options import ConstrainedFit
from mvaflow.studies.shared.uses import UsedSteps


def plan(study: ConstrainedFit, seed: int, used: UsedSteps) -> list[Step]:
    events = study.events
    generator = events.generate if events else None
    n_fits = study.toys + (events.n_events or 0 if events else 0)
    function = "run_event_fits" if events else "run_constrained_fit"
    step = Step(
        rule="constrained_fit",
        function=f"mvaflow.studies.constrained_fits.steps:{function}",
        label="fit",
        options=study.computed(),
        seed=derive_seed(seed, "fit") if study.toys or generator else 0,
        files=tuple(events.files_with_friends) if events else (),
        modules=(f"mvaflow.events.generators.{generator}",) if generator else (),
        publish=as_named("summary.json", *["events.parquet"] * bool(events)),
        threads=4 if events or n_fits > 20_000 else 1,
        generated_bytes=32 * n_fits * len(study.measured),
        effort=5,
    )
    return [step]
