# From a study's scores to the likelihood of a template fit.

BINS = tasks("bins/{study}/{fit}")


rule bins:
    """Choose a fit's bins, without the events that will fill them."""
    input:
        events=BINS.needs("events", "spectators"),
        scores=BINS.needs("train", "out_of_fold", "choose_cuts"),
    output:
        BINS.receipt,
    log:
        BINS.log,
    conda:
        ENVIRONMENT
    threads: BINS.threads
    resources:
        **BINS.resources,
    params:
        script=launcher("bins.py"),
    shell:
        "{params.script:q} {wildcards.study} {wildcards.fit} {threads}"


TEMPLATES = tasks("templates/{study}")


rule templates:
    """Fill the templates, and write them as a workspace, as ROOT histograms and as a datacard."""
    input:
        bins=TEMPLATES.needs("bins"),
        events=TEMPLATES.needs("events", "spectators", "variations"),
        scores=TEMPLATES.needs("train", "score_variations", "choose_cuts"),
        data=TEMPLATES.needs("data", "score_data", "compare_data"),
    output:
        TEMPLATES.receipt,
    log:
        TEMPLATES.log,
    conda:
        ENVIRONMENT
    threads: TEMPLATES.threads
    resources:
        **TEMPLATES.resources,
    params:
        script=launcher("templates.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"
