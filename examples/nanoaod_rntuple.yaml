# An RNTuple is read like a TTree. With 10 events, this shows the syntax and no physics.
# The events are CMS Open Data, as copied in the GitHub repository scikit-hep/scikit-hep-testdata (BSD-3-Clause).
results: results/nanoaod_rntuple
seed: 1

regression:
  nanoaod_rntuple:
    events: {files: [data/root/nanoAOD_2015_rntuple.root]}
    features: ["sum(Jet_pt)"]
    target: MET_sumEt
    split: {folds: 5}
    regressors:
      linear: {method: linear}
