# Snakemake loads this by itself. Keys decide what is current, and mvaflow holds a lock of its own that
# dies with its process, so a killed run needs neither --unlock nor any other repair.
rerun-triggers: [mtime]
rerun-incomplete: true
nolock: true
keep-going: true
scheduler: greedy
