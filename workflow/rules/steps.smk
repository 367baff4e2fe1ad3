checkpoint digest:
    """Digest files that are large, or that a parent workflow makes. The study's keys follow from them."""
    input:
        lambda wildcards: wiring.user_files(wildcards.study),
    output:
        wiring.receipt("digest/{study}"),
    log:
        wiring.log("digest/{study}"),
    conda:
        ENVIRONMENT
    threads: lambda wildcards: wiring.digest_request(wildcards.study).threads
    resources:
        mem_mb=lambda wildcards, attempt: wiring.digest_request(wildcards.study).memory_mb(attempt),
        runtime=lambda wildcards, attempt: wiring.digest_request(wildcards.study).minutes(attempt),
    params:
        command=command("digest"),
    shell:
        "{params.command:q} {threads}"


# One rule for each kind of step that the plans name: events, train, scan, curve_fit, present, ...
for name in wiring.rules:

    rule:
        name:
            name
        input:
            step_inputs(name),
        output:
            wiring.receipt(name, "{key,[0-9a-f]+}"),
        log:
            wiring.log(name, "{key}"),
        localrule: name in LOCAL_STEPS
        conda:
            ENVIRONMENT
        threads: step_threads(name)
        resources:
            mem_mb=step_memory(name),
            runtime=step_minutes(name),
        params:
            command=command(name),
            label=step_label(name),
        message:
            "{rule}: {params.label}"
        shell:
            "{params.command:q} {threads}"
