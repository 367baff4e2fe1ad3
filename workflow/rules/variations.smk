# Systematic variations, of a classification or a regression. They train nothing.

VARIATIONS = tasks("variations/{study}")


rule variations:
    """Select and weight the events anew, under each systematic variation."""
    input:
        files=VARIATIONS.user_files,
        shards=VARIATIONS.needs("shard"),
        models=VARIATIONS.needs(*MODEL_RULES),
        events=VARIATIONS.needs("events", "spectators"),
    output:
        VARIATIONS.receipt,
    log:
        VARIATIONS.log,
    conda:
        ENVIRONMENT
    threads: VARIATIONS.threads
    resources:
        **VARIATIONS.resources,
    params:
        script=launcher("variations.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"


SCORE_VARIATIONS = tasks("score_variations/{study}/{model}")


rule score_variations:
    """Score the varied events with the nominal models of a classifier or a regressor."""
    input:
        events=SCORE_VARIATIONS.needs("events", "spectators", "variations"),
        models=SCORE_VARIATIONS.needs("train", "out_of_fold", "train_regressor"),
    output:
        SCORE_VARIATIONS.receipt,
    log:
        SCORE_VARIATIONS.log,
    conda:
        ENVIRONMENT
    threads: SCORE_VARIATIONS.threads
    resources:
        **SCORE_VARIATIONS.resources,
    params:
        script=launcher("score_variations.py"),
    shell:
        "{params.script:q} {wildcards.study} {wildcards.model} {threads}"
