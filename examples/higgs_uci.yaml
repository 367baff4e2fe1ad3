# Two trees of one ROOT file, with 28 features.
# The events are from the HIGGS data set of P. Baldi, P. Sadowski and D. Whiteson (UCI Machine Learning
# Repository). This extract is in the GitHub repository lmoneta/tmva-tutorial.
results: results/higgs_uci
seed: 1

classification:
  higgs_uci:
    signal: {files: [data/root/Higgs_data.root], tree: sig_tree}
    background: {files: [data/root/Higgs_data.root], tree: bkg_tree}
    features: ["*"]
    split: {test: 0.5, seed: 1}
    classifiers:
      fisher: {method: fisher}
      bdt: {method: gradient_boosting}
      # best: {method: auto}        # takes longer, and separates better
