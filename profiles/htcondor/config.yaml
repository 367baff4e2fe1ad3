# Needs the `htcondor` extra, and a file system that the nodes share. No HTCondor pool has run this profile.
executor: htcondor
jobs: 100
max-threads: 8
retries: 2
latency-wait: 60
default-resources:
  getenv: "True"
  # This executor does not read mem_mb and runtime, so the requests are set here, and double with each attempt.
  htcondor_request_mem_mb: 4000 * 2 ** (attempt - 1)
  classad_MaxRuntime: 7200 * 2 ** (attempt - 1) # In seconds, as CERN's batch service wants it.
