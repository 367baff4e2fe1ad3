# Two studies of one NanoAOD file: do the jets tell whether a tt̄ event has a lepton, and which jets come from gluons?
# With 200 events, this shows the syntax and no physics.
# The events are CMS Open Data, as copied in the GitHub repository scikit-hep/scikit-hep-testdata (BSD-3-Clause).
results: results/nanoaod
seed: 1

classification:
  nanoaod:
    sample_defaults:
      files: data/root/nanoAOD_2015_CMS_Open_Data_ttbar.root
      weight: genWeight                     # some are negative
    signal: {selection: n_leptons > 0}
    background: {selection: n_leptons == 0}
    define:
      n_leptons: nMuon + nElectron
      jets: p4(Jet_pt, Jet_eta, Jet_phi, Jet_mass)[Jet_pt > 15]
    selection: [len(jets) > 0, abs(PV_z) < 24]
    features:
      - MET_pt
      - len(jets)
      - sum(pt(jets))
      - pt(jets[0])
      - mass(jets[0] + jets[1])             # missing where there is one jet; the event is kept
      - delta_r(jets[0], jets[1])
    spectators: [PV_npvs]
    event_id: [run, luminosityBlock, event]
    split: {folds: 4, fold_by: event}
    classifiers:
      fisher: {method: fisher}

  gluon_jets:
    sample_defaults:
      files: data/root/nanoAOD_2015_CMS_Open_Data_ttbar.root
      weight: genWeight
    signal: {selection: Jet_partonFlavour == 21}
    background: {selection: Jet_partonFlavour != 21}
    define:
      muons: p4(Muon_pt, Muon_eta, Muon_phi, Muon_mass)
      jets: clean(p4(Jet_pt, Jet_eta, Jet_phi, Jet_mass), muons, 0.4)
    for_each: jets                          # one row for each jet
    selection: [abs(PV_z) < 24, abs(eta(jets)) < 4.7]
    features:
      - pt(jets)
      - mass(jets) / pt(jets)
      - Jet_nConstituents
      - rank(jets)                          # 0 for the leading jet
      - len(jets)
    split: {folds: 4, fold_by: event}
    classifiers:
      fisher: {method: fisher}
