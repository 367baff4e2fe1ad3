usage:
  mandatory-flags:
    desc: Install the mvaflow package into the environment that runs Snakemake. docs/config.md lists the options.
    flags: --configfile config.yaml
  software-stack-deployment:
    conda: false
    singularity: false
    singularity+conda: false
  report: true
