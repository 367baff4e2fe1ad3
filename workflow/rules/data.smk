# A study's real data. They are selected and scored as the simulation is, and never trained on.

DATA = tasks("data/{study}")


rule data:
    """Read and select a study's data."""
    input:
        files=DATA.user_files,
        shards=DATA.needs("shard"),
        models=DATA.needs(*MODEL_RULES),
        events=DATA.needs("events", "spectators"),
    output:
        DATA.receipt,
    log:
        DATA.log,
    conda:
        ENVIRONMENT
    threads: DATA.threads
    resources:
        **DATA.resources,
    params:
        script=launcher("data.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"


SCORE_DATA = tasks("score_data/{study}/{classifier}")


rule score_data:
    """Score the data with one classifier."""
    input:
        data=SCORE_DATA.needs("data"),
        model=SCORE_DATA.needs("train"),
    output:
        SCORE_DATA.receipt,
    log:
        SCORE_DATA.log,
    conda:
        ENVIRONMENT
    threads: SCORE_DATA.threads
    resources:
        **SCORE_DATA.resources,
    params:
        script=launcher("score_data.py"),
    shell:
        "{params.script:q} {wildcards.study} {wildcards.classifier} {threads}"


COMPARE_DATA = tasks("compare_data/{study}")


rule compare_data:
    """Decide which events are blind, and compare the other data with the simulation."""
    input:
        events=COMPARE_DATA.needs("events", "spectators", "variations"),
        scores=COMPARE_DATA.needs("train", "score_variations", "choose_cuts"),
        data=COMPARE_DATA.needs("data", "score_data"),
        bins=COMPARE_DATA.needs("bins"),
    output:
        COMPARE_DATA.receipt,
    log:
        COMPARE_DATA.log,
    conda:
        ENVIRONMENT
    threads: COMPARE_DATA.threads
    resources:
        **COMPARE_DATA.resources,
    params:
        script=launcher("compare_data.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"
