# L3's search for a Higgs boson with two jets and missing energy at 189 GeV: from simulated and real events
# to an upper limit for each mass. The events are from ETH Zurich's statistics course, and the GitHub repository
# diegoasanz/HiggsProjekt has them as ROOT files. Convert each to Parquet, or change the names below.
results: results/l3
seed: 1

classification:
  l3:
    title: e⁺e⁻ → HZ → two b jets and two neutrinos
    luminosity: 176.773   # pb⁻¹. Cross sections are in pb, and sum_of_weights counts the generated events.
    signal:
      - {name: H85, files: data/l3/higgs_85.parquet, cross_section: 0.094, sum_of_weights: 3972, define: {mH: 85}}
      - {name: H90, files: data/l3/higgs_90.parquet, cross_section: 0.0667, sum_of_weights: 3973, define: {mH: 90}}
      - {name: H95, files: data/l3/higgs_95.parquet, cross_section: 0.0333, sum_of_weights: 3971, define: {mH: 95}}
    background:
      - {name: qq, files: data/l3/qq.parquet, cross_section: 102, sum_of_weights: 200000}
      - {name: WW, files: data/l3/ww.parquet, cross_section: 16.5, sum_of_weights: 294500}
      - {name: ZZ, files: data/l3/zz.parquet, cross_section: 0.975, sum_of_weights: 196000}
      - {name: Weν, files: data/l3/wen.parquet, cross_section: 2.9, sum_of_weights: 81786}
      - {name: Zee, files: data/l3/zee.parquet, cross_section: 3.35, sum_of_weights: 29500}
      - {name: eeqq, files: data/l3/eeqq.parquet, cross_section: 15600, sum_of_weights: 5940000}
    data: {files: data/l3/data.parquet}

    # The b tags, the masses, the jets, and the photons and leptons, which the signal should not have.
    # The beam energy is left out: the simulation is at 189 GeV, and the data a little below.
    features: [btag1, btag2, ucsdbt0, mvis, mvissc, fmvis, mmis, acthm, maxcthj, acop, maxxov,
               enj1, enj2, xmj1, xmj2, pho_ene, ele_ene, muon_ene]
    parameter: mH         # each classifier serves all three masses
    split: {folds: 3}     # so that every simulated event fills the templates
    classifiers:
      bdt: {method: gradient_boosting}
      mlp: {method: mlp}

template_fits:
  higgs:
    title: The upper limit for each mass of the Higgs boson
    study: l3
    variable: (bdt + mlp) / 2   # the mean of the two scores separates better than either
    bins: auto
    max_bins: 15
    unblind: true               # these data have long been public
    labels: {mH: {label: Higgs mass, unit: GeV}}
