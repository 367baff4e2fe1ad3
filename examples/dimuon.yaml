# Two peaks in the mass of real muon pairs from CMS. No parameter needs a start value.
#
#   mvaflow run examples/dimuon.yaml
results: results/dimuon

curve_fits:
  upsilon:
    title: The Υ(1S)
    histogram: {files: data/cms_dimuon/peakdata3.csv, of: M, bins: 70, range: [9.0, 9.7]}
    model: n_sig*gauss(M, mu, sigma) + n_bkg*exponential(M, slope)
    derived: {purity: n_sig/(n_sig + n_bkg)}
    toys: 1000                    # pseudo-experiments, which check the fit
    labels: &labels
      M: {label: Mass of the muon pair, unit: GeV}
      mu: {label: Peak position, unit: GeV}
      sigma: {label: Peak width, unit: GeV}
      n_sig: {label: Signal}
      n_bkg: {label: Background}
  z:
    title: The Z boson
    histogram: {files: data/cms_dimuon/Zmumu_Run2011A_masses.csv, of: M, bins: 60, range: [60, 120]}
    model: >-
      n_sig*double_crystal_ball(M, mu, sigma, alpha_low, n_low, alpha_high, n_high)
      + n_bkg*exponential(M, slope)
    labels: *labels

apply:
  upsilon_weights:                # writes the columns sweights_n_sig and sweights_n_bkg
    study: upsilon
    files: data/cms_dimuon/peakdata3.csv
    keep: [M, pt1, pt2]
