"""What the report says about the scan of AdaBoost's iterations."""

from collections.abc import Iterator

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Figures, Part, Table, code, decimal
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.classification.summary import ScanSummary
from mvaflow.wording import counted


def scan_part(scan: ScanSummary, n_folds: int) -> Part:
    lowest = scan.lowest_test_error
    text = (
        f"Cross-validation inside the training sample{' of the first fold' * (n_folds > 1)} chooses "
        f"{counted(scan.best_iterations, 'iteration')}. The error rate on test events is then "
        f"{format_measurement(scan.test_error_at_best, percent=True)}. Its lowest value is "
        f"{format_measurement(lowest.test_error, percent=True)}, after "
        f"{counted(lowest.iterations, 'iteration')}. That value is biased downwards, because the test events "
        "themselves picked it."
    )
    if first_zero := scan.train_error_first_zero:
        text += (
            " On training events, the error rate first reaches zero after "
            f"{counted(first_zero, 'iteration')}."
        )
    test_errors = map(Measurement, scan.test_error, scan.test_error_uncertainty)
    rows = zip(scan.iterations, scan.train_error, scan.cross_validation_error, test_errors, strict=True)
    table = Table(
        "scan",
        f"AdaBoost's error rates, with both classes counted alike. {code('scan.csv')} has every iteration.",
        ["Iterations", "Training", "Cross-validation", "Test"],
        [[n, decimal(train, 3), decimal(validation, 3), test] for n, train, validation, test in rows],
    )
    return Part("Boosting iterations", [text, Figures(["scan"]), table])


def scan_attention(scan: ScanSummary | None) -> Iterator[str]:
    if scan and scan.best_iterations > 0.9 * scan.iterations[-1] > 9:
        yield (
            "The cross-validated error rate is lowest near the end of the scan, so more iterations may do "
            "better still."
        )
