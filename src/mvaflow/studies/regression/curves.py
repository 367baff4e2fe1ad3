"""The numbers behind one target's plots."""

from mvaflow.arrays import FloatArray
from mvaflow.events.categorical import require_numbers
from mvaflow.metrics.distributions import histogram
from mvaflow.metrics.residuals import plane, plane_edges, residual_edges
from mvaflow.studies.regression.options import check_binned
from mvaflow.studies.regression.profiles import profile
from mvaflow.studies.regression.summary import Curves, EstimatePlanes, ResidualHistograms
from mvaflow.studies.regression.targets import targets_in
from mvaflow.studies.regression.trained import TrainedRegressors

_MOST_PROFILES = 8


def curves(study: TrainedRegressors) -> Curves:
    sampling, estimates = study.test.sampling, study.estimates
    by_kind = {name: study.residuals(estimate) for name, estimate in estimates.items()}
    r = {name: kinds[study.relative] for name, kinds in by_kind.items()}
    edges, logarithmic = plane_edges(study.truth)
    r_edges = residual_edges(list(r.values()))
    profiles = {}
    for quantity, values in _binned(study).items():
        bins = study.bins(values[study.test.rows], quantity)
        profiles[quantity] = {name: profile(by_kind[name], bins) for name in r}
    shares = {name: plane(study.truth, e, sampling.weight, edges).round(7) for name, e in estimates.items()}
    return Curves(
        plane=EstimatePlanes(edges, logarithmic, shares),
        residuals=ResidualHistograms(r_edges, {name: histogram(r[name], sampling, r_edges) for name in r}),
        profiles=profiles,
    )


def _binned(study: TrainedRegressors) -> dict[str, FloatArray]:
    columns, options = study.columns(), study.job.options
    targets = [target.text for target in targets_in(options)]
    check_binned(options["profiles"], options["bin_edges"], [*targets, *columns])
    names, events = options["profiles"], study.test.events
    require_numbers(events, [*(names or ()), *options["bin_edges"]], "A profile")
    if names is None:
        first = [name for name in columns if name not in (*options["event_id"], *events.categorical)][
            :_MOST_PROFILES
        ]
        names = [*first, *options["bin_edges"]]
    return {name: columns[name] for name in names if name not in targets}
