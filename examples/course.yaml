# Problem sheet 5 of Glen Cowan's course Statistical Data Analysis (Royal Holloway).
# The two files are from that course; there is a copy in the GitHub repository BlankRelax/MVA_on_signal_bg.
results: results/course
seed: 1

classification:
  course:
    signal: {files: [data/course/signal.txt]}
    background: {files: [data/course/background.txt]}
    features: [x1, x2, x3]          # the files have no header, so the columns get these names
    split: {test: 0.5, seed: 1}     # the rows of train_test_split(test_size=0.5, random_state=1)
    signal_prior: 0.5               # the purity assumes as much signal as background
    classifiers:
      fisher: {method: fisher}
      mlp:                          # these options reproduce the network of the course
        method: mlp
        hidden_layer_sizes: [3]
        activation: tanh
        max_iter: 2000
        random_state: 0
        transform: none
        early_stopping: false
      bdt: {method: adaboost, n_estimators: 200, max_depth: 1, learning_rate: 1}
    # AdaBoost's error rate after every iteration
    scan: {n_estimators: 50000, max_depth: 1, learning_rate: 1}
