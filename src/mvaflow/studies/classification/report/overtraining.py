"""The overtraining check, for two classes or more."""

from collections.abc import Iterator, Mapping

from mvaflow.report.blocks import Table, code, decimal, probability
from mvaflow.studies.classification.summary import Summary, TrainingAgainstTest
from mvaflow.wording import listed

_SMALL_P_VALUE = 0.01


def is_badly_overtrained(check: TrainingAgainstTest) -> bool:
    """A flexible method is always a little better on its training events, even at its best settings."""
    gap = check.train_auc - check.test_auc
    has_memorised = gap > 0.02 and 1 - check.train_auc < (1 - check.test_auc) / 4
    return check.p_value < _SMALL_P_VALUE and (gap > 0.05 or has_memorised)


def overtraining_attention(figure: str, overtrained: Mapping[str, tuple[float, float]]) -> Iterator[str]:
    """`overtrained` has the `figure` on training and on test events, by a classifier's name in the report."""
    cases = [
        f"{name} ({figure} {training:.3f} on training events, {test:.3f} on test events)"
        for name, (training, test) in overtrained.items()
    ]
    if cases:
        yield (
            f"The overtraining check flags {listed(cases)}. The figures in this report come from test "
            "events, so they stay valid. But a simpler model will probably do better: try shallower trees, "
            f"larger leaves, fewer bins or more neighbours, or let {code('search')} choose them. More "
            "training events help too."
        )


def overtraining_caption(auc: str, n_folds: int) -> str:
    return (
        "The overtraining check compares the scores of training events and test "
        f"events{', in the first fold' * (n_folds > 1)}. A small p-value shows that {auc} is higher on the "
        "training events. That is usual for a flexible method. It does not bias the other figures, which "
        "come from test events."
    )


def overtraining_table(summary: Summary) -> Table:
    checks = {name: figures.overtraining for name, figures in summary.ranked.items()}
    return Table(
        "overtraining",
        overtraining_caption("the AUC", summary.n_folds)
        + " The last two columns are p-values for a shift in the scores of one class. All three p-values "
        "come from the weighted ranks of the scores.",
        ["Classifier", "Training AUC", "Test AUC", "p-value", "Signal alone", "Background alone"],
        [
            [
                code(name),
                *(decimal(auc, 4) for auc in (check.train_auc, check.test_auc)),
                *map(probability, (check.p_value, check.signal_p_value, check.background_p_value)),
            ]
            for name, check in checks.items()
        ],
    )
