"""The numbers behind the report's cut explorer."""

from mvaflow.report.blocks import Explorer, ExplorerCurve, code
from mvaflow.studies.classification.curves import Curves
from mvaflow.studies.classification.results import Results
from mvaflow.wording import listed


def explorer(results: Results, suffix: str = "") -> Explorer:
    """`suffix` follows each classifier's name."""
    summary, curves = results.summary, results.read("curves.json", Curves)
    suffix += ", one cut for all categories" * bool(summary.categories)

    def explored(name: str) -> ExplorerCurve:
        drawn = curves.classifiers[name]
        table = drawn.against_cut
        return ExplorerCurve(
            cuts=table.cuts,
            signal_efficiency=table.signal_efficiency,
            background_efficiency=table.background_efficiency,
            signal_error=table.signal_error,
            background_error=table.background_error,
            purity_error=table.purity_error,
            index=table.index,
            formula=drawn.formula,
            significance=table.significance,
            significance_error=table.significance_error,
            background_uncertainty=table.background_uncertainty,
            includes=_includes(results, name),
            is_logit=drawn.outputs.is_logit,
        )

    yields = summary.yields or {}
    return Explorer(
        signal_prior=summary.signal_prior,
        signal_yield=yields.get("signal"),
        background_yield=yields.get("background"),
        background_uncertainty=summary.background_uncertainty,
        classifiers={name + suffix: explored(name) for name in summary.ranked},
    )


def _includes(results: Results, name: str) -> str:
    if not (quoted := results.summary.classifiers[name].quoted_significance):
        return ""
    declared = results.summary.background_uncertainty
    # With categories the curves are for one common cut, which no working point's own setting applies to.
    simulation = (results.options if results.summary.categories else quoted).simulation_statistics
    sources = {
        "the statistical uncertainty of the simulated background": simulation,
        f"the {code('background_uncertainty')} of {100 * declared:g}%": declared > 0,
        f"the shifts of b under the {code('variations')}": bool(results.options.variations),
    }
    included = [source for source, counts in sources.items() if counts]
    sentence = f"The uncertainty σ includes {listed(included)}." if included else "The uncertainty σ is 0."
    if not simulation:
        sentence += " The simulation's statistical uncertainty is left out, so Z is a projection."
    return sentence
