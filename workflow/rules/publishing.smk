rule publish:
    """Make results/<study>/ show the current artifacts, and record that version."""
    input:
        study_inputs,
    output:
        wiring.receipt("publish/{study}"),
    log:
        wiring.log("publish/{study}"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("publish"),
    shell:
        "{params.command:q} {threads}"


rule report:
    """Write results/report.html."""
    input:
        [wiring.receipt(f"publish/{study}") for study in wiring.run.studies],
    output:
        report(wiring.receipt("report.html"), category="mvaflow"),
    log:
        wiring.log("report.html"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("report.html"),
    shell:
        "{params.command:q} {threads}"
