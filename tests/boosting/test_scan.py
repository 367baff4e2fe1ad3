import numpy as np
from sklearn.model_selection import train_test_split

from mvaflow.boosting.adaboost import fit_adaboost
from mvaflow.boosting.scan import scan_adaboost, staged_errors
from tests.boosting.twins import events, leaves


def test_the_course_scan_equals_scikit_learn_at_every_iteration(reference_data):
    x = np.vstack(
        [np.loadtxt(reference_data / f"data/course/{name}.txt") for name in ("signal", "background")]
    )
    x, x_test, y, y_test = train_test_split(x, np.repeat([1, 0], 1000), test_size=0.5, random_state=1)
    expected = np.loadtxt(reference_data / "reference/course_scan.csv", delimiter=",", skiprows=1)
    training, test = scan_adaboost((x, y, None), [(x_test, y_test, None)], n_estimators=50_000)
    np.testing.assert_array_equal(training.wrong, expected[:, 1])
    np.testing.assert_array_equal(test.wrong, expected[:, 2])
    np.testing.assert_allclose(test.variance, test.rate * (1 - test.rate) / 1000, atol=1e-18)


def test_each_iteration_equals_the_shorter_forest():
    forest = fit_adaboost(*events(500, missing=0.1)[:2], n_estimators=12, max_depth=4).forest
    x, y, _, w = events(20_000, seed=1, missing=0.1)
    w = (w - 0.7) * 1e-9
    wrong = (forest.value[leaves(forest, x)].cumsum(axis=1) > 0) != y[:, None]
    errors = staged_errors(forest, x, y, w)
    np.testing.assert_allclose(errors.rate, w @ wrong / w.sum())
    np.testing.assert_allclose(errors.variance, w**2 @ (wrong - errors.rate) ** 2 / w.sum() ** 2)
    np.testing.assert_array_equal(staged_errors(forest, x, y, w, threads=3).wrong, errors.wrong)


def test_curves_keep_their_length_when_training_ends_early():
    y = np.arange(40) % 2
    assert scan_adaboost((y[:, None], y, None), n_estimators=3)[0].rate.tolist() == [0, 0, 0]
    assert scan_adaboost((np.ones((40, 1)), y, None), n_estimators=3)[0].rate.tolist() == [0.5, 0.5, 0.5]
