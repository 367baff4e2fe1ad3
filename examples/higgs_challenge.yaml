# H → ττ against its backgrounds: weights, missing values, folds, and a cut chosen by significance.
# The events are from the ATLAS Collaboration's Higgs Boson Machine Learning Challenge. These two extracts
# are in the GitHub repository adrianbevan/ATLAS-UK-ML (GPL-3.0).
results: results/higgs_challenge
seed: 1

classification:
  higgs_challenge:
    signal: {files: [data/higgs_challenge/train_sml_sig.csv], weight: Weight}
    background: {files: [data/higgs_challenge/train_sml_bg.csv], weight: Weight}
    # The two extracts are different fractions of the full samples, so their weights are not true yields.
    # This example pretends that they are. For true ones, give each sample a `yield`.
    weights_are_yields: true

    features: [DER_*, PRI_*]
    missing: -999                   # a jet that is absent, or a mass that could not be computed
    event_id: EventId
    split: {folds: 5, fold_by: EventId}   # `mvaflow apply` sends each event to the model that never saw it

    classifiers:
      fisher: {method: fisher}
      bdt: {method: gradient_boosting}
    working_points:
      discovery: {maximise: asimov}
    variations:
      tau_pt_up: {features: {PRI_tau_pt: 1.03 * PRI_tau_pt}}
