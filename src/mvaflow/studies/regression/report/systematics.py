"""What the report says about a regression's systematic variations."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Cell, Figures, Part, Rounded, Table, code
from mvaflow.report.rounding import shown_shift
from mvaflow.studies.regression.report.comparison import CORRECTED, Comparison
from mvaflow.studies.regression.summary import ShiftSizes
from mvaflow.studies.shared.events.variation_captions import SHIFTS, TOTAL, VARIATIONS
from mvaflow.studies.shared.phrases import names


@dataclass(frozen=True)
class FigureKeys:
    """The names that `Shifts` and `ShiftSizes` have for a study's figures."""

    mean: str
    spread: str
    merit: str
    quoted: str
    """The measure of the scatter that the answer gives."""

    @property
    def mean_in_bins(self) -> str:
        return f"{self.mean}_in_bins"


def figure_keys(study: Comparison) -> FigureKeys:
    best = next(iter(study.ranked.values()))
    mean, spread, merit = (
        ("bias", "resolution", "scaled_resolution")
        if study.relative
        else ("mean_residual", "residual_std", "rmse")
    )
    if any(shifts.merit_without_strays for shifts in (best.variations or {}).values()):
        merit = "merit_without_strays"
    return FigureKeys(mean, spread, merit, "corrected_resolution" if best.corrected_resolution else merit)


def size_cell(size: float | None, in_percent: bool) -> Cell:
    """A systematic uncertainty, of which two digits mean something."""
    if size is None or math.isnan(size):
        return None
    size *= 100 if in_percent else 1
    is_plain = 1e-4 <= size < 1e6
    return Rounded(size, f".{max(1 - math.floor(math.log10(size)), 0)}f" if is_plain else ".2g")


def systematics_part(study: Comparison) -> Part:
    columns = _columns(study)
    blocks = _sources_table(study, columns), Figures(["variations*"]), _entries_table(study, columns)
    return Part("Systematic uncertainties", [VARIATIONS, *blocks, _rates_table(study)])


def _columns(study: Comparison) -> dict[str, tuple[str, bool]]:
    """By heading: each figure's key, and whether it is shown in percent."""
    keys, headings, regressors = figure_keys(study), study.headings, study.ranked.values()
    columns = {headings.mean: (keys.mean, study.relative), headings.merit: (keys.merit, study.relative)}
    if any(found.corrected_resolution for found in regressors):
        columns[CORRECTED] = "corrected_resolution", True
    columns[headings.spread] = keys.spread, study.relative
    columns.setdefault(f"RMSE{study.bracketed_unit}", ("rmse", False))
    if any(found.interval for found in regressors):
        columns["Coverage [%]"] = "coverage", True
    return columns


def _units(columns: Mapping[str, tuple[str, bool]]) -> str:
    return " A column in % gives percentage points." * any(in_percent for _, in_percent in columns.values())


def _sources_table(study: Comparison, columns: Mapping[str, tuple[str, bool]]) -> Table:
    def row(name: str, source: str, sizes: ShiftSizes) -> list[Cell]:
        cells = (size_cell(getattr(sizes, key), in_percent) for key, in_percent in columns.values())
        return [code(name), source, *cells]

    rows = []
    for name, found in study.ranked.items():
        total = found.systematic_uncertainty
        assert total  # Variations apply to every regressor.
        rows += [row(name, code(source), sizes) for source, sizes in total.sources.items()]
        rows.append(row(name, "Total", total))
    caption = f"The systematic uncertainty on each figure.{_units(columns)} {TOTAL}"
    return Table("systematic-uncertainties", caption, ["Regressor", "Source", *columns], rows)


def _entries_table(study: Comparison, columns: Mapping[str, tuple[str, bool]]) -> Table:
    def cell(shift: Measurement | None, in_percent: bool) -> Cell:
        return shift and shift.scaled(100 if in_percent else 1)

    rows: list[list[Cell]] = [
        [
            code(name),
            code(entry),
            *(cell(getattr(shifts, key), in_percent) for key, in_percent in columns.values()),
        ]
        for name, found in study.ranked.items()
        for entry, shifts in (found.variations or {}).items()
    ]
    return Table("variations", SHIFTS + _units(columns), ["Regressor", "Variation", *columns], rows)


def _rates_table(study: Comparison) -> Table:
    entries = next(iter(study.ranked.values())).variations or {}
    return Table(
        "variation-rates",
        "How much each variation changes the weight of the selected events. One that scales all weights "
        "alike changes nothing else.",
        ["Variation", "Change of the rate [%]"],
        [[code(entry), shown_shift(shifts.rate).scaled(100)] for entry, shifts in entries.items()],
    )


def systematics_attention(study: Comparison) -> Iterator[str]:
    """A shift that is mostly noise adds little to the total, although it may be as large as its error."""
    name, best = next(iter(study.ranked.items()))
    if not (total := best.systematic_uncertainty):
        return
    keys, noisy, undefined = figure_keys(study), dict[str, None](), dict[str, None]()
    for key, nominal in ((keys.mean, best.mean), (keys.quoted, best.corrected_resolution or best.merit)):
        known = math.hypot(getattr(total, key) or 0.0, nominal.error)
        for entry, shifts in (best.variations or {}).items():
            shift = getattr(shifts, key)
            if math.isnan(shift.value) and not math.isnan(nominal.value):
                undefined[entry] = None
            elif shift.error > known / 2 and abs(shift.value) < 2 * shift.error:
                noisy[entry] = None
    if noisy:
        yield (
            f"There are too few events to measure how {code(name)} shifts under {names(noisy)}. The "
            "systematic uncertainty leaves out this noise, so it may miss a shift as large as the noise. "
            "Simulate more events."
        )
    if undefined:
        yield (
            f"Under {names(undefined)}, the resolution of {code(name)} is undefined, and so is its "
            "systematic uncertainty. Its estimates may no longer rise with the true value, or negative "
            "weights may dominate."
        )
