# TMVA's old example file, as copied in the GitHub repository aatos/chep09tmva.
# Its compression is too old for uproot, so this run stops with a message that says how to rewrite the file.
results: results/tmva_example
seed: 1

classification:
  tmva_example:
    signal: {files: [data/root/tmva_example.root], tree: TreeS}
    background: {files: [data/root/tmva_example.root], tree: TreeB}
    features: [var*]
    classifiers:
      fisher: {method: fisher}
      bdt: {method: adaboost}
