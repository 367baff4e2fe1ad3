"""What a regression study says in the report."""

from collections.abc import Iterator, Mapping
from typing import Any

from mvaflow.report import events, methods
from mvaflow.report.blocks import Cell, Figures, Part, Section, Table
from mvaflow.report.rounding import format_measurement
from mvaflow.results import StudyResults

Measured = Mapping[str, Any]

_RELATIVE = {
    "scaled_resolution": "Resolution/(1 + bias) [%]",
    "resolution": "Resolution [%]",
    "bias": "Bias [%]",
    "half_width": "68% half-width [%]",
    "rmse": "RMSE",
}
_ABSOLUTE = {
    "rmse": "RMSE",
    "residual_std": "Standard deviation",
    "mean_residual": "Mean residual",
    "residual_half_width": "68% half-width",
}
_FEW_EVENTS = 100
_SIGNIFICANT = 3
"""Standard deviations."""


def section(results: StudyResults) -> Section:
    study = _Study(results)
    return Section(
        answer=study.answer(),
        headline=study.table("headline", "The regressors on the test events, the best first.", 3),
        attention=[*study.attention(), *events.attention(results)],
        parts=[*study.parts(), *methods.parts(results, "regressors"), *events.parts(results)],
    )


def _percent(measured: Measured) -> Measured:
    return {key: None if measured[key] is None else 100 * measured[key] for key in ("value", "error")}


def _exceeds(measured: Measured, reference: float = 0.0, least: float = 0.0) -> bool:
    """Whether it differs from `reference` significantly, and by more than `least`."""
    if measured["value"] is None or measured["error"] is None:
        return False
    return bool(abs(measured["value"] - reference) > max(_SIGNIFICANT * measured["error"], least))


class _Study:
    def __init__(self, results: StudyResults) -> None:
        self.results, self.summary = results, results.summary
        self.relative = self.summary["residuals"] == "relative"
        self.columns = _RELATIVE if self.relative else _ABSOLUTE
        self.merit, self.merit_label = next(iter(self.columns.items()))
        self.ranked = {
            row["name"]: self.summary["regressors"][row["name"]] for row in self.summary["ranking"]
        }
        self.target = results.label(results.options["target"])

    def cell(self, measured: Measured, key: str | None = None) -> Cell:
        return _percent(measured) if self.relative and key != "rmse" else measured

    def text(self, measured: Measured) -> str:
        return format_measurement(measured, percent=self.relative)

    def table(self, name: str, caption: str, n_columns: int | None = None) -> Table:
        keys = list(self.columns)[:n_columns]
        rows = [[name, *(self.cell(found[key], key) for key in keys)] for name, found in self.ranked.items()]
        return Table(name, caption, ["Regressor", *(self.columns[key] for key in keys)], rows)

    def answer(self) -> str:
        name, best = next(iter(self.ranked.items()))
        if self.relative:
            figures = (
                f"a resolution of {self.text(best['resolution'])} and a bias of {self.text(best['bias'])}"
            )
        else:
            figures = f"an RMSE of {self.text(best['rmse'])}"
        if len(self.ranked) == 1:
            return f"{name} estimates {self.target} with {figures}."
        second = self.summary["ranking"][1]
        gap = second["behind_best"]
        close = gap["value"] is not None and gap["value"] <= 2 * gap["error"]
        tie = f"; {second['name']} is as good within the uncertainty" * close
        return f"{name} estimates {self.target} best, with {figures}{tie}."

    def attention(self) -> Iterator[str]:
        if (effective := self.summary["test_events"]["effective"]) < _FEW_EVENTS:
            yield f"The test sample has {effective:,.0f} effective events, so even the uncertainties are rough."
        for name, found in self.ranked.items():
            merit, training = found[self.merit], found["on_training_events"]
            if merit["value"] is None:
                yield f"{name} cannot be ranked: its mean estimate is not positive, or negative weights swamp it."
            elif training["value"] is not None and _exceeds(merit, training["value"], 0.25 * merit["value"]):
                if training["value"] < merit["value"]:
                    yield (
                        f"{name} reaches {self.text(training)} on its training events and {self.text(merit)} on the "
                        "test events. Use it only on events that it never saw."
                    )
            if (interval := found.get("interval")) and _exceeds(
                interval["coverage"], interval["level"], 0.02
            ):
                yield (
                    f"The {100 * interval['level']:g}% intervals of {name} hold the truth for "
                    f"{format_measurement(interval['coverage'], percent=True)} of the test events."
                )
        name, best = next(iter(self.ranked.items()))
        spread, width = (
            best[key]["value"]
            for key in self.columns
            if key.endswith(("std", "width")) or key == "resolution"
        )
        if spread and spread > 2 * width:
            remedy = (
                " If the target comes close to zero, go by the RMSE and use 'loss: squared'." * self.relative
            )
            yield f"A few far-off events set the resolution of {name}: it is over twice the 68% half-width.{remedy}"

    def parts(self) -> Iterator[Part]:
        yield Part(
            "Resolution", [*self._definitions(), *self._comparison(), Figures(["estimates*", "residuals"])]
        )
        yield Part(
            "Bias and resolution in bins",
            [Figures(["against-target"]), self._pull(), *self._energy_fits(), Figures(["against-features*"])],
        )
        if blocks := list(self._intervals()):
            yield Part("Each event's uncertainty", blocks)
        if blocks := list(self._learning_curves()):
            yield Part("What more events would buy", blocks)
        yield Part("The bins in numbers", [self._bins()], folded=True)

    def _definitions(self) -> Iterator[str]:
        if any(sample["generate"] == "calorimeter" for sample in self.results.options["events"]):
            yield (
                "These events come from a stand-in for the calorimeter of Glen Cowan's notes, whose data are not "
                "public. Its defaults are tuned so that linear regression gives about 16.7% and the notes' MLP about "
                "10%. Agreement with those two figures is therefore no reproduction of them."
            )
        if self.relative:
            yield (
                "With r = (estimate − truth)/truth, the bias is the mean of r and the resolution its standard "
                "deviation. Estimates that are all too low have a smaller deviation without being any better, so the "
                "ranking goes by resolution/(1 + bias)."
            )
        else:
            yield "The target is not strictly positive, so residuals are estimate − truth. The RMSE ranks them."
        if (n_folds := self.summary["n_folds"]) > 1:
            yield f"Every event is tested, by that one of {n_folds} models that never saw it."

    def _comparison(self) -> Iterator[Table]:
        yield self.table(
            "resolution", "On the test events. The uncertainties are those of the test sample's size."
        )
        yield Table(
            "ranking",
            "The difference from the best is measured on the same events, and so is more precise than either figure.",
            ["Regressor", "Method", "Loss", self.merit_label, "Behind the best", "On training events"],
            [
                [
                    row["name"],
                    found["method"],
                    found["info"].get("loss"),
                    self.cell(found[self.merit]),
                    self.cell(row["behind_best"]) if rank else None,
                    self.cell(found["on_training_events"]),
                ]
                for rank, (row, found) in enumerate(
                    zip(self.summary["ranking"], self.ranked.values(), strict=True)
                )
            ],
        )

    def _pull(self) -> str:
        text = (
            "A trained regressor pulls its estimates towards the middle at the edges of the range. It has learnt that "
            "no event lies beyond them, so an event at the low edge can only be overestimated, and one at the high "
            "edge underestimated. The pull reaches about two resolutions inwards, narrows the spread there, and "
            "does not shrink with more events. To avoid it, train on a wider range than you measure in."
        )
        name, bins = next(
            ((n, f["bins"]) for n, f in self.ranked.items() if f["method"] != "formula"), ("", [])
        )
        if len(bins) < 3:
            return text
        key = "bias" if self.relative else "mean_residual"
        inner = max((cell[key] for cell in bins[1:-1]), key=lambda found: abs(found["value"]))
        return (
            f"{text} The bias of {name} is {self.text(bins[0][key])} in the lowest bin and {self.text(bins[-1][key])} "
            f"in the highest; the largest in between is {self.text(inner)}."
        )

    def _energy_fits(self) -> Iterator[str | Table]:
        fits = {name: found["energy_fit"] for name, found in self.ranked.items() if "energy_fit" in found}
        rows = [
            [
                name,
                *(_term(fit["parameters"][p], scale) for p, scale in zip("abc", (100, 1, 100), strict=True)),
            ]
            + [fit["chi2"], fit["ndf"], fit["p_value"]]
            for name, fit in fits.items()
            if "failure" not in fit
        ]
        if rows:
            yield Table(
                "energy-fit",
                "Resolution/(1 + bias) = a/√E ⊕ b/E ⊕ c, with E in the target's unit and without the outermost bins. "
                "'<' gives the 68% limit of a term that is compatible with zero. A small p-value says that the form "
                "does not describe that regressor.",
                ["Regressor", "a [%]", "b", "c [%]", "χ²", "ndf", "p-value"],
                rows,
            )
        failures = {name: fit["failure"] for name, fit in fits.items() if "failure" in fit}
        for cause in dict.fromkeys(failures.values()):
            yield f"There is no energy fit for {', '.join(n for n in failures if failures[n] == cause)}: {cause}."
        if self.results.options["energy_fit"] and not self.relative:
            yield "There is no energy fit, since the target is not strictly positive."

    def _intervals(self) -> Iterator[Table | Figures]:
        rows: list[list[Cell]] = [
            [name, 100 * found["level"], _percent(found["coverage"]), self.cell(found["mean_half_width"])]
            for name, found in ((name, figures.get("interval")) for name, figures in self.ranked.items())
            if found
        ]
        if rows:
            yield Table(
                "intervals",
                "Each event's interval comes from quantiles that were learnt and calibrated inside the training sample. "
                "It holds for events like the training events, at a given estimate and not at a given truth.",
                ["Regressor", "Promised [%]", "Coverage [%]", "Mean half-width" + " [%]" * self.relative],
                rows,
            )
            yield Figures(["coverage"])

    def _learning_curves(self) -> Iterator[Table | Figures]:
        rows: list[list[Cell]] = [
            [name, points[-2]["n_events"], points[-1]["n_events"], self.cell(points[-2]["excess"])]
            for name, found in self.ranked.items()
            if len(points := found.get("learning_curve", [])) > 1
        ]
        if rows:
            yield Figures(["learning-curve"])
            yield Table(
                "learning-curve",
                "What the last increase in events gained. Gains diminish, so expect less from the next such increase. "
                "The uncertainty is the test sample's, and leaves out the luck of the training.",
                ["Regressor", "From events", "To events", f"Fall in {self.merit_label}"],
                rows,
            )

    def _bins(self) -> Table:
        keys = (
            ["bias", "resolution", "scaled_resolution"]
            if self.relative
            else ["mean_residual", "residual_std"]
        )
        return Table(
            "bins",
            f"In bins of the true {self.target}.",
            ["Regressor", "From", "To", *(self.columns[key] for key in keys)],
            [
                [name, cell["low"], cell["high"], *(self.cell(cell[key]) for key in keys)]
                for name, found in self.ranked.items()
                for cell in found["bins"]
            ],
        )


def _term(parameter: Measured, scale: float) -> Cell:
    """A term enters squared, so near zero its parabolic error says nothing."""
    if not parameter["low"] and parameter["high"] is not None:
        return f"< {scale * parameter['high']:.2g}"
    return {"value": scale * parameter["value"], "error": parameter["error"] and scale * parameter["error"]}
