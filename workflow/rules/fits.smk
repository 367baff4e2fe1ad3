# Each fit is one job, with its pseudo-experiments.

AVERAGE = tasks("average/{study}")


rule average:
    """Average measurements. This takes less time than a cluster needs to start a job."""
    input:
        files=AVERAGE.user_files,
    output:
        AVERAGE.receipt,
    log:
        AVERAGE.log,
    localrule: True
    conda:
        ENVIRONMENT
    threads: AVERAGE.threads
    resources:
        **AVERAGE.resources,
    params:
        script=launcher("average.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"


CURVE_FIT = tasks("curve_fit/{study}")


rule curve_fit:
    """Fit a curve to points or to a histogram."""
    input:
        files=CURVE_FIT.user_files,
        yields=CURVE_FIT.needs("evaluate"),
    output:
        CURVE_FIT.receipt,
    log:
        CURVE_FIT.log,
    conda:
        ENVIRONMENT
    threads: CURVE_FIT.threads
    resources:
        **CURVE_FIT.resources,
    params:
        script=launcher("curve_fit.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"


CONSTRAINED_FIT = tasks("constrained_fit/{study}")


rule constrained_fit:
    """Fit measurements under constraints, once or for each event of a table."""
    input:
        files=CONSTRAINED_FIT.user_files,
    output:
        CONSTRAINED_FIT.receipt,
    log:
        CONSTRAINED_FIT.log,
    conda:
        ENVIRONMENT
    threads: CONSTRAINED_FIT.threads
    resources:
        **CONSTRAINED_FIT.resources,
    params:
        script=launcher("constrained_fit.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"


TEMPLATE_FIT = tasks("template_fit/{study}")


rule template_fit:
    """Fit a workspace: the signal strength, its significance and its upper limit."""
    input:
        files=TEMPLATE_FIT.user_files,
        templates=TEMPLATE_FIT.needs("templates"),
    output:
        TEMPLATE_FIT.receipt,
    log:
        TEMPLATE_FIT.log,
    conda:
        ENVIRONMENT
    threads: TEMPLATE_FIT.threads
    resources:
        **TEMPLATE_FIT.resources,
    params:
        script=launcher("template_fit.py"),
    shell:
        "{params.script:q} {wildcards.study} {threads}"
