"""The course study as one plain scikit-learn script: three classifiers, the scan and four plots.

Run in a folder with signal.txt and background.txt. It prints the test error after the last iteration. It
does less than mvaflow: no uncertainties, no cross-validation of the scan, no report.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import roc_curve
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

signal, background = np.loadtxt("signal.txt"), np.loadtxt("background.txt")
x, y = np.vstack([signal, background]), np.repeat([1, 0], [len(signal), len(background)])
x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=0.5, random_state=1)
mlp = MLPClassifier(hidden_layer_sizes=(3,), activation="tanh", max_iter=2000, random_state=0)
scores = {
    "fisher": LinearDiscriminantAnalysis().fit(x_train, y_train).decision_function(x_test),
    "mlp": mlp.fit(x_train, y_train).predict_proba(x_test)[:, 1],
    "bdt": AdaBoostClassifier(n_estimators=200).fit(x_train, y_train).decision_function(x_test),
}
scan = AdaBoostClassifier(n_estimators=50_000).fit(x_train, y_train)
errors = [
    [np.mean(p != b) for p in scan.staged_predict(a)] for a, b in ((x_train, y_train), (x_test, y_test))
]

for name, columns, labels in (("features", x.T, y), ("outputs", scores.values(), y_test)):
    for axes, values in zip(plt.subplots(1, 3)[1], columns, strict=True):
        axes.hist([values[labels == 1], values[labels == 0]], bins=40, histtype="step")
    plt.savefig(f"{name}.png")
plt.figure()
for score in scores.values():
    plt.plot(*roc_curve(y_test, score)[:2])
plt.savefig("roc.png")
plt.figure()
plt.semilogx(np.arange(1, len(errors[0]) + 1), np.transpose(errors))
plt.savefig("scan.png")
print(errors[1][-1])
