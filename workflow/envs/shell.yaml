# Under --use-conda, this is all that a job gets from conda. Its Python is the one that runs Snakemake,
# because keys record the versions of that interpreter's libraries.
channels:
  - conda-forge
dependencies:
  - bash
