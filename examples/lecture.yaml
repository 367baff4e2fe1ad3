# Every method of Glen Cowan's lectures, on generated events. docs/lectures.md says which topic is where.
results: results/lecture
title: The methods of the lectures

classification:
  gaussian:
    title: Two Gaussians of one covariance, where Fisher reaches the Neyman-Pearson limit
    signal: {generate: gaussian, n_events: 5000}
    background: {generate: gaussian, n_events: 5000}
    features: "*"
    classifiers:
      fisher: {method: fisher}
      exact: {method: likelihood_ratio}
      naive_bayes: {method: naive_bayes}
      decorrelated: {method: naive_bayes, decorrelate: true}

  methods:
    title: Every classifier, on the arc
    signal: {generate: arc, n_events: 4000, yield: 100}
    background: {generate: arc, n_events: 4000, yield: 1000}
    features: [x1, x2, x3]
    classifiers:
      cuts: {method: cuts}
      fisher: {method: fisher}
      fisher_gaussianised: {method: fisher, transform: gaussianise}
      fisher_cubic: {method: fisher, basis: {polynomial: 3}}
      naive_bayes: {method: naive_bayes}
      histogram: {method: histogram}
      histogram_30_bins: {method: histogram, bins: 30}   # 27,000 cells for 4,000 training events
      kde: {method: kde}
      knn: {method: knn}
      tree: {method: tree}
      adaboost: {method: adaboost, search: {max_depth: [1, 2, 3]}}
      gradient_boosting: {method: gradient_boosting}
      svm: {method: svm}
      mlp: {method: mlp}
      exact: {method: likelihood_ratio}
    working_points:
      trigger: {signal_efficiency: 0.95}
      precision: {purity: 0.6}
      cross_section: {maximise: s/sqrt(s+b)}
      discovery: {maximise: s/sqrt(b)}

regression:
  refinements:
    title: The refinements of the calorimeter example
    events: {generate: calorimeter, n_events: 6000}
    features: [eta, s1, s2, s3]
    target: E
    labels: {E: {unit: GeV}}
    split: {folds: 2}
    regressors:
      quadratic: {method: linear, basis: {polynomial: 2}}
      ridge: {method: ridge, basis: {polynomial: 3}}
      lasso: {method: lasso, basis: {polynomial: 3}}
      tree: {method: tree}
      svr: {method: svr}
      mlp_squared: {method: mlp, loss: squared}
      mlp_relative: {method: mlp}
