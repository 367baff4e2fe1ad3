# yaml-language-server: $schema=docs/config.schema.json
#
# The default run: every kind of study, on generated data. A config of your own replaces these studies
# and inherits none. Paths are relative to the config file. docs/config.md lists every option.

results: results
seed: 1

classification:
  arc:
    title: Signal on an arc, background at its centre
    # For your own events: {files: [signal.root], tree: Events, weight: genWeight}
    # A yield is the number of events expected; significances need it.
    signal: {generate: arc, n_events: 4000, yield: 100}
    background: {generate: arc, n_events: 4000, yield: 400}
    features: [x1, x2, x3]
    spectators: ["sqrt(x1^2 + x2^2)"]      # never trained on; shows how the cuts sculpt it
    labels:
      sqrt(x1^2 + x2^2): {label: Distance from the centre}
    split: {test: 0.5, seed: 1}            # or {folds: 5}
    classifiers:                           # each works with no other option
      cuts: {method: cuts}
      fisher: {method: fisher}
      naive_bayes: {method: naive_bayes}
      bdt: {method: adaboost, n_estimators: 200, max_depth: 1, learning_rate: 1}
      gradient_boosting: {method: gradient_boosting}
      mlp: {method: mlp}
    working_points:                        # chosen on training events, measured on test events
      measurement: {maximise: s/sqrt(s+b)}
    background_uncertainty: 0.1
    variations:                            # sources of systematic uncertainty, scored by the nominal models
      x2: {up: {features: {x2: x2 + 0.05}}, down: {features: {x2: x2 - 0.05}}}
      luminosity: {norm: 0.02}
    scan: {n_estimators: 50000, max_depth: 1, learning_rate: 1}   # AdaBoost's error after every iteration

regression:
  calorimeter:
    title: Energy from a calorimeter's three layers
    events: {generate: calorimeter, n_events: 20000}
    features: [eta, s1, s2, s3]
    target: E
    labels:
      E: {unit: GeV}
      eta: {label: η}
    regressors:
      sum: {method: formula, formula: s1 + s2 + s3}
      linear: {method: linear}
      # The notes' network as scikit-learn trains it: nothing scaled, and a squared loss.
      mlp: {method: mlp, hidden_layer_sizes: [10, 20, 20, 10], activation: relu, max_iter: 200,
            loss: squared, transform: none, scale_target: false, early_stopping: false}
      # These two aim at the relative resolution. auto also gives each event an interval.
      bdt: {method: gradient_boosting, baseline: s1 + s2 + s3}
      auto: {method: auto}
    learning_curve: [bdt]  # the default is every regressor that learns

unsupervised:
  # Principal components, clusters and an anomaly score. The labels only judge the results.
  structure:
    signal: {generate: gaussian, n_events: 1000, parameters: {mean: [3, -2, 2]}}
    background: {generate: gaussian, n_events: 3000}
    features: [x1, x2, x3]
    anomaly_reference: background   # what counts as normal; leave it out to use all events

averages:
  pair:
    title: The average of two measurements
    values: [10.2, 11.0]
    errors: [0.4, 0.6]          # or a covariance, or named sources with their correlations
    toys: 10000                 # pseudo-experiments: bias, pulls, coverage and the χ² distribution

curve_fits:
  line:
    title: A straight line
    model: a + b*x              # any formula; where it is not linear, give `start` values
    data:                       # from Glen Cowan's notes; or {files: [points.csv]}
      x: [1, 2, 3, 4, 5, 6, 7, 8, 9]
      y: [2.7, 3.9, 5.5, 5.8, 6.5, 6.3, 7.7, 8.5, 8.7]
      sigma: [0.3, 0.5, 0.7, 0.6, 0.4, 0.3, 0.7, 0.8, 0.5]
    toys: 10000

template_fits:
  strength:
    title: The strength of the signal on the arc
    study: arc                  # give it `data`, and this fit `unblind: true`, for the observed results
    variable: mlp               # a classifier, or a formula of features and spectators
    bins: auto                  # or edges

constrained_fits:
  triangle:
    title: The angles of a triangle
    measured:
      a: {value: 1.05, error: 0.02}
      b: {value: 0.98, error: 0.02}
      c: {value: 1.15, error: 0.02}
    constraints: [a + b + c == pi]   # examples/pi0.yaml fits a table of events
    toys: 10000
