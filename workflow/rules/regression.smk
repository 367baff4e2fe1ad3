# Estimating a quantity. Bins and the energy fit enter `resolution` alone.

TRAIN_REGRESSOR = tasks("train_regressor/{study}/{regressor}/{fold}")


rule train_regressor:
    """Train one regressor on one fold, and estimate the target of that fold's events."""
    input:
        events=TRAIN_REGRESSOR.needs("events"),
    output:
        TRAIN_REGRESSOR.receipt,
    log:
        TRAIN_REGRESSOR.log,
    conda:
        ENVIRONMENT
    threads: TRAIN_REGRESSOR.threads
    resources:
        **TRAIN_REGRESSOR.resources,
    params:
        script=launcher("train_regressor.py"),
    shell:
        "{params.script:q} {wildcards.study} {wildcards.regressor} {wildcards.fold} {threads}"


LEARNING_CURVE = tasks("learning_curve/{study}/{regressor}")


rule learning_curve:
    """Train a regressor on ever smaller parts of the training events."""
    input:
        events=LEARNING_CURVE.needs("events"),
    output:
        LEARNING_CURVE.receipt,
    log:
        LEARNING_CURVE.log,
    conda:
        ENVIRONMENT
    threads: LEARNING_CURVE.threads
    resources:
        **LEARNING_CURVE.resources,
    params:
        script=launcher("learning_curve.py"),
    shell:
        "{params.script:q} {wildcards.study} {wildcards.regressor} {threads}"


RESOLUTION = tasks("resolution/{study}")


rule resolution:
    """Measure each regressor's bias, resolution and coverage, and fit the resolution against the energy."""
    input:
        events=RESOLUTION.needs("events", "spectators", "variations"),
        estimates=RESOLUTION.needs("train_regressor", "learning_curve", "score_variations"),
    output:
        RESOLUTION.receipt,
    log:
        RESOLUTION.log,
    conda:
        ENVIRONMENT
    threads: RESOLUTION.threads
    resources:
        **RESOLUTION.resources,
    params:
        script=launcher("resolution.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"
