# Signal against background. Cuts, priors and working points enter no training.

TRAIN = tasks("train/{study}/{classifier}/{fold}")


rule train:
    """Train one classifier on one fold, and score that fold's events."""
    input:
        events=TRAIN.needs("events", "spectators"),
    output:
        TRAIN.receipt,
    log:
        TRAIN.log,
    conda:
        ENVIRONMENT
    threads: TRAIN.threads
    resources:
        **TRAIN.resources,
    params:
        script=launcher("train.py"),
    shell:
        "{params.script:q} {wildcards.study} {wildcards.classifier} {wildcards.fold} {threads}"


OUT_OF_FOLD = tasks("out_of_fold/{study}/{classifier}/{fold}")


rule out_of_fold:
    """Score a fold's training events by cross-validation, so that cuts can be chosen on them."""
    input:
        events=OUT_OF_FOLD.needs("events", "spectators"),
        model=OUT_OF_FOLD.needs("train"),
    output:
        OUT_OF_FOLD.receipt,
    log:
        OUT_OF_FOLD.log,
    conda:
        ENVIRONMENT
    threads: OUT_OF_FOLD.threads
    resources:
        **OUT_OF_FOLD.resources,
    params:
        script=launcher("out_of_fold.py"),
    shell:
        "{params.script:q} {wildcards.study} {wildcards.classifier} {wildcards.fold} {threads}"


ASSESS = tasks("assess/{study}/{classifier}")


rule assess:
    """Find a classifier's decision boundary, and the importance of each feature to it."""
    input:
        events=ASSESS.needs("events", "spectators"),
        model=ASSESS.needs("train"),
    output:
        ASSESS.receipt,
    log:
        ASSESS.log,
    conda:
        ENVIRONMENT
    threads: ASSESS.threads
    resources:
        **ASSESS.resources,
    params:
        script=launcher("assess.py"),
    shell:
        "{params.script:q} {wildcards.study} {wildcards.classifier} {threads}"


CHOOSE_CUTS = tasks("choose_cuts/{study}/{classifier}")


rule choose_cuts:
    """Choose a classifier's working points, and store them with its model."""
    input:
        events=CHOOSE_CUTS.needs("events", "variations"),
        scores=CHOOSE_CUTS.needs("train", "out_of_fold", "score_variations"),
    output:
        CHOOSE_CUTS.receipt,
    log:
        CHOOSE_CUTS.log,
    conda:
        ENVIRONMENT
    threads: CHOOSE_CUTS.threads
    resources:
        **CHOOSE_CUTS.resources,
    params:
        script=launcher("choose_cuts.py"),
    shell:
        "{params.script:q} {wildcards.study} {wildcards.classifier} {threads}"


SCAN = tasks("scan/{study}")


rule scan:
    """Follow AdaBoost's training, cross-validated and test error through its iterations."""
    input:
        events=SCAN.needs("events"),
    output:
        SCAN.receipt,
    log:
        SCAN.log,
    conda:
        ENVIRONMENT
    threads: SCAN.threads
    resources:
        **SCAN.resources,
    params:
        script=launcher("scan.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"


EVALUATE = tasks("evaluate/{study}")


rule evaluate:
    """Measure efficiencies, purities, significances and ROC curves, and unfold the data."""
    input:
        events=EVALUATE.needs("events", "spectators", "variations"),
        scores=EVALUATE.needs("train", "out_of_fold", "score_variations"),
        cuts=EVALUATE.needs("choose_cuts"),
        assessments=EVALUATE.needs("assess"),
        scan=EVALUATE.needs("scan"),
        data=EVALUATE.needs("data", "score_data"),
    output:
        EVALUATE.receipt,
    log:
        EVALUATE.log,
    conda:
        ENVIRONMENT
    threads: EVALUATE.threads
    resources:
        **EVALUATE.resources,
    params:
        script=launcher("evaluate.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"
