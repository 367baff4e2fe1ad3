# Lists of jets, negative weights and one file for both classes: do the jets tell whether a tt̄ event has a lepton?
# With 200 events, this shows the syntax and no physics.
# The events are CMS Open Data, as copied in the GitHub repository scikit-hep/scikit-hep-testdata (BSD-3-Clause).
results: results/nanoaod
seed: 1

classification:
  nanoaod:
    signal:
      files: [data/root/nanoAOD_2015_CMS_Open_Data_ttbar.root]
      selection: nMuon + nElectron > 0
      weight: genWeight
    background:
      files: [data/root/nanoAOD_2015_CMS_Open_Data_ttbar.root]
      selection: nMuon + nElectron == 0
      weight: genWeight
    selection: Jet_pt[0] > 15 && TMath::Abs(PV_z) < 24   # events without a jet get a line in the cut flow

    features:
      - MET_pt
      - Jet_pt[0]
      - Jet_pt[1]                   # missing where there is one jet; the event is kept
      - sum(Jet_pt)
      - count(Jet_pt > 30)
    spectators: [PV_npvs]
    event_id: [run, luminosityBlock, event]
    split: {folds: 4, fold_by: event}
    classifiers:
      fisher: {method: fisher}
