# From four classes of Z decays, through the efficiency matrix, to the Z's mass and width.
# This is a lab course's analysis and not a full measurement. docs/classes.md lists what it leaves out.
#
#   mvaflow run examples/opal.yaml
results: results/opal

classification:
  decays:
    title: Z decays in OPAL
    # Nothing removes the t channel, so the yield of ee is not that of Z → ee. The fits use hadrons alone.
    classes:
      ee: {files: data/opal/ee.root}
      mumu: {files: data/opal/mm.root}
      tautau: {files: data/opal/tt.root}
      hadrons: {files: data/opal/qq.root}
    data: {files: data/opal/daten_1.root}
    define: {sqrt_s: 2*E_lep}
    missing: {cos_*: 999}
    features: [Ncharged, Pcharged, E_ecal, E_hcal, cos_thru, cos_thet]   # run and E_lep would give the class away.
    spectators: [sqrt_s]
    classifiers:
      bdt: {method: gradient_boosting}
    unfold:
      by: sqrt_s
      edges: [88, 89, 90, 90.7, 91.6, 92.5, 93.3, 94]
      common_matrix: true         # The simulation has only the peak's energy.
    labels: &labels
      sqrt_s: {label: Centre-of-mass energy, unit: GeV}
      y: {label: Hadronic cross section, unit: nb}
      M: {label: Mass, unit: GeV}
      Gamma: {label: Width, unit: GeV}
      peak: {label: Cross section at the pole, unit: nb}

curve_fits:
  # This curve has no radiative corrections, so do not compare its parameters with the published values.
  breit_wigner:
    title: A plain Breit-Wigner
    model: peak * (sqrt_s*Gamma)^2 / ((sqrt_s^2 - M^2)^2 + (sqrt_s^2*Gamma/M)^2)
    data: &points
      yields: {study: decays}
      files: data/opal/daten_1.lum          # A row for each energy, with lumi, stat and sys in 1/nb.
      y: hadrons / 0.98563 / lumi           # qq.root holds 98,563 of 100,000 generated events.
      sources:
        luminosity statistics: {relative: stat/lumi}
        luminosity scale: {relative: sys/lumi, correlation: 1}
    start: &start {M: 91, Gamma: 2.5}
    labels: *labels
  # The beams radiate soft photons, which take away a fraction x of the squared energy s. This is the curve above,
  # folded with the density of x: (1 + 3 beta/4) beta x^(beta - 1), where beta = (2 alpha/pi) (ln(s/m_e^2) - 1).
  soft_photons:
    title: With soft photons from the beams
    model: >-
      peak * (1 + 3*beta/4) * pi*beta/sin(pi*beta) * M*Gamma / sqrt_s^(2*beta)
      * hypot(sqrt_s^2 - M^2, sqrt_s^2*Gamma/M)^(beta - 1)
      * sin((1 - beta) * arctan2(sqrt_s^2*Gamma/M, M^2 - sqrt_s^2))
    data: *points
    start: *start
    fixed: {beta: 0.108}
    labels: *labels
