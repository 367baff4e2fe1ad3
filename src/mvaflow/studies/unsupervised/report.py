"""What the report says about an unsupervised study."""

import math
from collections.abc import Mapping

from mvaflow.report.blocks import Cell, Figures, Part, Section, Table, code
from mvaflow.report.results import StudyResults
from mvaflow.report.rounding import format_measurement, format_number
from mvaflow.studies.shared.events.report import with_events
from mvaflow.studies.shared.phrases import mention
from mvaflow.studies.unsupervised.options import Unsupervised
from mvaflow.studies.unsupervised.summary import Summary
from mvaflow.wording import counted

Results = StudyResults[Unsupervised, Summary]

METHOD_NAMES = {"kmeans": "k-means", "mixture": "Gaussian mixture"}
_NO_CLUSTERS = 0.3
_NAMED = 4


def section(results: Results) -> Section:
    summary, parts = results.summary, [_pca(results), _clusters(results), _anomaly(results)]
    return with_events(results, Section(_answer(summary), _headline(summary), _attention(results), parts))


def _answer(summary: Summary) -> str:
    variances = summary.pca.variances
    text = (
        f"A Gaussian mixture finds {counted(summary.mixture.n_clusters, 'cluster')}, and k-means finds "
        f"{summary.kmeans.n_clusters}."
    )
    if len(variances) > 1:
        share = variances[0] / sum(variances)
        text += f" The first of {len(variances)} principal components holds {share:.0%} of the variance."
    if summary.labels == ["background", "signal"] and (signal := summary.anomaly.labels.get("signal")):
        text += f" The anomaly score picks out the signal with an AUC of {format_measurement(signal.auc)}."
    return text


def _headline(summary: Summary) -> Table:
    columns = ["Method", "Clusters"]
    caption = "The number of clusters that each method finds."
    if summary.labels:
        caption = (
            "How well the clusters agree with the events' labels, which the methods never saw. The adjusted "
            "Rand index and the normalised mutual information are 0 for a random grouping, and 1 if the "
            "clusters match the labels. The purity is the share of events that have their cluster's "
            "commonest label."
        )
        columns += ["Adjusted Rand index", "Mutual information", "Purity"]
    rows: list[list[Cell]] = []
    for key, found in summary.clusterings.items():
        rows.append([METHOD_NAMES[key], found.n_clusters])
        if agreement := found.agreement:
            rows[-1] += [agreement.adjusted_rand, agreement.mutual_information, agreement.purity]
    return Table("clusterings", caption, columns, rows)


def _attention(results: Results) -> list[str]:
    summary, lines = results.summary, []
    if constant := summary.constant_features:
        lines.append(
            "These features are constant, and so are left out: "
            f"{', '.join(mention(results, name) for name in constant)}."
        )
    lines += [
        f"{mention(results, name)} has extreme values, so it is clipped to the range from {low:.4g} to "
        f"{high:.4g}. A cluster at either end of that range really lies farther out. If those values stand "
        f"for a missing one, list them under {code('missing')}."
        for name, (low, high) in (summary.clipped_features or {}).items()
    ]
    silhouette = max(summary.kmeans.silhouette.values())
    if summary.kmeans.n_clusters > 1 and silhouette < _NO_CLUSTERS:
        lines.append(
            f"No gaps separate the clusters of k-means. Their silhouette is only {silhouette:.2f}, where "
            "well-separated clusters would give nearly 1."
        )
    if wanted := results.options.n_clusters:
        short = any(found.n_clusters < wanted for found in summary.clusterings.values())
        lines += [f"There are too few distinct events for {wanted} clusters."] * short
    elif summary.mixture.n_clusters == results.options.max_clusters:
        lines.append(
            f"The Gaussian mixture uses all {results.options.max_clusters} clusters that "
            f"{code('max_clusters')} allows, since its Bayesian information criterion (BIC) is still falling "
            "there. Either there are more populations, or the mixture is tracing shapes that are not "
            "Gaussian."
        )
    return lines


def _leading(results: Results, values: Mapping[str, float], unit: str = "") -> str:
    known = [(name, value) for name, value in values.items() if not math.isnan(value)]
    ranked = sorted(known, key=lambda item: -abs(item[1]))[:_NAMED]
    return ", ".join(f"{mention(results, name)} ({value:+.2f}{unit})" for name, value in ranked)


def _pca(results: Results) -> Part:
    labelled = bool(results.summary.labels)
    rows: list[list[Cell]] = [
        [
            number,
            component.share,
            _leading(results, component.loadings),
            *([f"{component.between_labels:.3f}"] if labelled else []),
        ]
        for number, component in enumerate(results.summary.pca.components, 1)
    ]
    kind = "standardised features" if results.options.standardise else "features in their own units"
    caption = (
        f"The principal components of the {kind}. Each component is a weighted sum of the features, and its "
        "loadings are those weights."
    )
    caption += " The last column is the share of a component's variance that the labels explain." * labelled
    columns = ["Component", "Share of the variance", "Largest loadings"] + ["Between labels"] * labelled
    return Part(
        "Principal components", [Table("components", caption, columns, rows), Figures(["components"])]
    )


def _clusters(results: Results) -> Part:
    labels, tables = results.summary.labels, []
    for key, found in results.summary.clusterings.items():
        rows: list[list[Cell]] = []
        for index, cluster in enumerate(found.clusters):
            rows.append([index + 1, cluster.share, _leading(results, cluster.offsets, "σ")])
            if found.agreement:
                rows[-1].append(_make_up(labels, found.agreement.table[index].tolist()))
        caption = (
            f"The clusters of the {METHOD_NAMES[key]} method. For each, the table names the features in "
            "which its centre lies farthest from the mean of all events. σ is the feature's standard "
            "deviation."
        )
        columns = ["Cluster", "Share of the events", "Stands out in"] + ["Commonest labels"] * bool(labels)
        tables.append(Table(f"clusters-{key}", caption, columns, rows))
    return Part("Clusters", [Figures(["clusters", "number-of-clusters"]), *tables])


def _make_up(labels: list[str], shares: list[float]) -> str | None:
    total = sum(shares)
    ranked = sorted(zip(labels, shares, strict=True), key=lambda item: -item[1])[:_NAMED]
    return (
        ", ".join(f"{code(name)} {share / total:.0%}" for name, share in ranked if share > 0.005 * total > 0)
        or None
    )


def _anomaly(results: Results) -> Part:
    found, given = results.summary.anomaly, results.options.anomaly_reference
    reference = f"the events of {code(given)}" if given else "all events"
    blocks: list[str | Table | Figures] = [
        f"The anomaly score says how unusual an event is, compared with {reference}. It is minus the "
        "logarithm of their density at the event. That density is a kernel estimate with a bandwidth of "
        f"{format_number(found.bandwidth, 2)}. An event's p-value is the share of those events that score at "
        f"least as high. It does not allow for having looked at many events. {code('scores.parquet')} has "
        "every event's score, clusters and components.",
        Figures(["anomaly"]),
    ]
    if found.labels:
        caption = (
            "How unusual the events of each label are. The AUC is the area under the ROC curve for telling "
            "them from all other events by the anomaly score. A random choice gives 0.5."
        )
        rows: list[list[Cell]] = [[code(name), each.auc, each.flagged] for name, each in found.labels.items()]
        blocks.append(Table("anomaly-by-label", caption, ["Label", "AUC", "Share with p ≤ 0.01"], rows))
    rows = [
        [
            *(event.row, code(event.sample), event.score),
            format_number(event.p_value, 2),
            _leading(results, {event.feature: event.offset}, "σ"),
        ]
        for event in found.strangest
    ]
    columns = ["Row", "Sample", "Score", "p-value", "Farthest feature"]
    blocks.append(
        Table(
            "anomalies",
            f"The most unusual events, with their rows in {code('scores.parquet')}.",
            columns,
            rows,
        )
    )
    return Part("Anomalies", blocks)
