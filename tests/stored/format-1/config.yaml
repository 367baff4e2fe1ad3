# What made results.tar.xz, which must never change: it stands for what users have stored in format 1.
classification:
  arc:
    signal: {generate: arc, n_events: 60}
    background: {generate: arc, n_events: 60}
    features: [x1, x2, x3]
    classifiers:
      cuts: {method: cuts}
      fisher: {method: fisher, basis: {polynomial: 2}, transform: pca}
      naive_bayes: {method: naive_bayes}
      histogram: {method: histogram}
      kde: {method: kde}
      knn: {method: knn}
      svm: {method: svm}
      tree: {method: tree}
      adaboost: {method: adaboost, n_estimators: 5}
      gradient_boosting: {method: gradient_boosting, n_estimators: 5, min_samples_leaf: 5}
      mlp: {method: mlp, hidden_layer_sizes: [4], transform: gaussianise}
      exact: {method: likelihood_ratio}

regression:
  energy:
    events: {generate: calorimeter, n_events: 200}
    features: [eta, s1, s2, s3]
    target: E
    split: {folds: 2}
    regressors:
      corrected: {method: linear, baseline: s1 + s2 + s3, interval: true}

averages:
  pair: {values: [10.2, 11.0], errors: [0.4, 0.6]}
