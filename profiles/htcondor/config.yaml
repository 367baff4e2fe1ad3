# Needs the `htcondor` extra, and a file system that the nodes share. No HTCondor pool has run this profile.
executor: htcondor
jobs: 100
retries: 2
latency-wait: 60
default-resources:
  getenv: true
