# Reading or generating a study's events. What trains is kept apart from what only evaluates, so that a new
# spectator or variation retrains nothing.

# The rules that publish a model, whose output another study can use.
MODEL_RULES = ("train", "choose_cuts", "train_regressor", "normalise_factor", "curve_fit")

SHARD = tasks("shard/{study}/{reading}/{number}")


rule shard:
    """Read about 100 MB of a sample's files, for a step that has too many to read them itself."""
    input:
        files=SHARD.user_files,
        models=SHARD.needs(*MODEL_RULES),
        selection=SHARD.needs("shard"),
    output:
        SHARD.receipt,
    log:
        SHARD.log,
    conda:
        ENVIRONMENT
    threads: SHARD.threads
    resources:
        **SHARD.resources,
    params:
        script=launcher("shard.py"),
    shell:
        "{params.script:q} {wildcards.study} {wildcards.reading} {wildcards.number} {threads}"


EVENTS = tasks("events/{study}")


rule events:
    """Read or generate a study's events, select and weight them, check them for leaks, and split them."""
    input:
        files=EVENTS.user_files,
        shards=EVENTS.needs("shard"),
        models=EVENTS.needs(*MODEL_RULES),
    output:
        EVENTS.receipt,
    log:
        EVENTS.log,
    conda:
        ENVIRONMENT
    threads: EVENTS.threads
    resources:
        **EVENTS.resources,
    params:
        script=launcher("events.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"


SPECTATORS = tasks("spectators/{study}")


rule spectators:
    """Read the columns that are carried along with the selected events, and never trained on."""
    input:
        files=SPECTATORS.user_files,
        shards=SPECTATORS.needs("shard"),
        models=SPECTATORS.needs(*MODEL_RULES),
        events=SPECTATORS.needs("events"),
    output:
        SPECTATORS.receipt,
    log:
        SPECTATORS.log,
    conda:
        ENVIRONMENT
    threads: SPECTATORS.threads
    resources:
        **SPECTATORS.resources,
    params:
        script=launcher("spectators.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"
