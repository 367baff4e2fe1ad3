"""A HEPData table's errors as sources, with what the config adds to them."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError, suggest
from mvaflow.events.hepdata.points import HepDataPoints
from mvaflow.fitting.source_checks import is_correlated, sizes_given
from mvaflow.pipeline.job import Job
from mvaflow.remote.files import file_in, on_disk
from mvaflow.studies.shared.fits.sources import HepData, SourceOptions
from mvaflow.wording import listed, ticked


def open_points(job: Job, hepdata: HepData) -> HepDataPoints:
    return HepDataPoints([on_disk(file_in(job.folder, name)) for name in hepdata.files], hepdata.variable)


def table_sources(
    points: HepDataPoints, entries: Sequence[int], given: Mapping[str, SourceOptions]
) -> tuple[dict[str, SourceOptions], list[str]]:
    """The sources of these points, and remarks on what had to be assumed.

    A given source with errors of its own is added, or replaces the table's. One without says how the table's
    sources of that name, or pattern, are correlated and whether they are relative.
    """
    own = {name: source for name, source in given.items() if sizes_given(source)}
    shifts = {label: each for label, each in points.shifts(entries).items() if label not in own}
    chosen: dict[str, SourceOptions] = {}
    for name in (name for name in given if name not in own):
        if not (
            labels := [name] if name in shifts else [label for label in shifts if fnmatchcase(label, name)]
        ):
            raise InputError(
                f"sources names {name!r}, which is no error of {points.source}. {suggest(name, shifts)}"
            )
        chosen |= {label: given[name] for label in labels if label == name or label not in given}
    sources = {label: _source(*each, chosen.get(label, SourceOptions())) for label, each in shifts.items()}
    remarks = []
    unsaid = [
        label for label in shifts if label not in chosen and not label.lower().startswith(("stat", "uncor"))
    ]
    if unsaid and len(entries) > 1:
        remarks.append(
            f"HEPData does not say how uncertainties are correlated, so {listed(map(ticked, unsaid))} count "
            "as uncorrelated between the points. If that is wrong, give their `correlation` under `sources`."
        )
    if len(shifts) > 1 and (totals := [label for label in unsaid if "tot" in label.lower()]):
        remarks.append(
            f"All uncertainties of the table are added, including {listed(map(ticked, totals))}. If one is "
            "the sum of the others, leave it out by giving it `errors: 0` under `sources`."
        )
    if one_way := [
        label for label, ((up, down), _) in shifts.items() if ((up * down > 0) & (up != down)).any()
    ]:
        remarks.append(
            f"Both variations of {listed(map(ticked, one_way))} move some points the same way. For those "
            "points, the larger shift counts as a one-sided uncertainty."
        )
    return sources | own, remarks


def _source(shifts: FloatArray, in_per_cent: bool, given: SourceOptions) -> SourceOptions:
    up, down = shifts
    # Equal shifts are a symmetric error whose sign was left out.
    down = np.where(up == down, -up, down)
    if (up == -down).all():
        return given.model_copy(update={"errors": up.tolist(), "relative": given.relative or in_per_cent})
    above, below = np.maximum(np.maximum(up, down), 0), np.abs(np.minimum(np.minimum(up, down), 0))
    plus, minus = np.where(up >= down, [above, below], [-below, above]).tolist()
    relative = given.relative or (in_per_cent and is_correlated(given.correlation))
    return given.model_copy(update={"plus": plus, "minus": minus, "relative": relative})
