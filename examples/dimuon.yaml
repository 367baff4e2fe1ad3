# Two peaks in the mass of real muon pairs from CMS. No parameter needs a start value.
# The uncertainties are statistical. Nothing here corrects the muons' momentum scale, so do not expect the
# fitted positions to agree with the known masses within them.
#
#   mvaflow run examples/dimuon.yaml
results: results/dimuon

curve_fits:
  upsilon:
    title: The Υ(1S), as a Gaussian
    # The file holds only the masses in this range.
    histogram: &upsilon {files: data/cms_dimuon/peakdata3.csv, of: M, bins: 70, range: [9.0, 9.7]}
    model: n_sig*gauss(M, mu, sigma) + n_bkg*exponential(M, slope)
    derived: {purity: n_sig/(n_sig + n_bkg)}
    toys: 1000                    # pseudo-experiments, which check the fit
    labels: &labels
      M: {label: Mass of the muon pair, unit: GeV}
      mu: {label: Peak position, unit: GeV}
      sigma: {label: Peak width, unit: GeV}
      n_sig: {label: Signal}
      n_bkg: {label: Background}
  upsilon_with_tail:              # the Gaussian fits poorly, because muons that radiate photons make a tail
    title: The Υ(1S), with a tail
    histogram: *upsilon
    model: n_sig*crystal_ball(M, mu, sigma, alpha, n) + n_bkg*exponential(M, slope)
    labels: *labels
  z:
    title: The Z boson
    histogram: {files: data/cms_dimuon/Zmumu_Run2011A_masses.csv, of: M, bins: 60, range: [60, 120]}
    model: >-
      n_sig*double_crystal_ball(M, mu, sigma, alpha_low, n_low, alpha_high, n_high)
      + n_bkg*exponential(M, slope)
    labels: *labels

apply:
  upsilon_weights:                # writes the columns sweights_n_sig and sweights_n_bkg
    study: upsilon_with_tail
    files: data/cms_dimuon/peakdata3.csv
    keep: [M, pt1, pt2]
