# Making one sample look like another.

TRAIN_RATIO = tasks("train_ratio/{study}/{fold}")


rule train_ratio:
    """Learn the target's density over the original's, without one fold."""
    input:
        events=TRAIN_RATIO.needs("events"),
    output:
        TRAIN_RATIO.receipt,
    log:
        TRAIN_RATIO.log,
    conda:
        ENVIRONMENT
    threads: TRAIN_RATIO.threads
    resources:
        **TRAIN_RATIO.resources,
    params:
        script=launcher("train_ratio.py"),
    shell:
        "{params.script:q} {wildcards.study} {wildcards.fold} {threads}"


NORMALISE_FACTOR = tasks("normalise_factor/{study}")


rule normalise_factor:
    """Limit and scale the folds' ratios, so that the original keeps its total weight."""
    input:
        events=NORMALISE_FACTOR.needs("events"),
        ratios=NORMALISE_FACTOR.needs("train_ratio"),
    output:
        NORMALISE_FACTOR.receipt,
    log:
        NORMALISE_FACTOR.log,
    conda:
        ENVIRONMENT
    threads: NORMALISE_FACTOR.threads
    resources:
        **NORMALISE_FACTOR.resources,
    params:
        script=launcher("normalise_factor.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"


CLOSURE = tasks("closure/{study}")


rule closure:
    """Compare the original with the target, without and with the factor."""
    input:
        events=CLOSURE.needs("events", "spectators"),
        factor=CLOSURE.needs("normalise_factor"),
    output:
        CLOSURE.receipt,
    log:
        CLOSURE.log,
    conda:
        ENVIRONMENT
    threads: CLOSURE.threads
    resources:
        **CLOSURE.resources,
    params:
        script=launcher("closure.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"
