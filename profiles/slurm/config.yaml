# Needs the `slurm` extra. Add your site's account and partition with
#   --default-resources slurm_account=NAME slurm_partition=NAME
executor: slurm
jobs: 100
max-threads: 8
retries: 2 # Memory and run time double with each attempt.
latency-wait: 60
slurm-init-seconds-before-status-checks: 10
