# Trained models, applied to new events.

APPLY = tasks("apply/{study}/{file}")


rule apply:
    """Score a file, or some small ones, with stored models, or with those of another study."""
    input:
        files=APPLY.user_files,
        models=APPLY.needs(*MODEL_RULES),
    output:
        APPLY.receipt,
    log:
        APPLY.log,
    conda:
        ENVIRONMENT
    threads: APPLY.threads
    resources:
        **APPLY.resources,
    params:
        script=launcher("apply.py"),
    shell:
        "{params.script:q} {wildcards.study} {wildcards.file} {threads}"


APPLY_SUMMARY = tasks("apply_summary/{study}")


rule apply_summary:
    """Add up how many events were scored in each file."""
    input:
        scores=APPLY_SUMMARY.needs("apply"),
    output:
        APPLY_SUMMARY.receipt,
    log:
        APPLY_SUMMARY.log,
    localrule: True
    conda:
        ENVIRONMENT
    threads: APPLY_SUMMARY.threads
    resources:
        **APPLY_SUMMARY.resources,
    params:
        script=launcher("apply_summary.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"
