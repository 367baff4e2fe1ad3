import sys

ENVIRONMENT = "../envs/shell.yaml"
# These take less time than a cluster needs to start a job.
LOCAL_STEPS = ("average", "present")


def command(name):
    """Keys record the libraries of the interpreter that plans a run, so jobs use that one and no other.

    `script:` would not do: it cannot start an interpreter whose path holds a space.
    """
    start = [sys.executable, str(HOME / "scripts" / "run_task.py"), str(wiring.run.store.results)]
    return lambda wildcards: [*start, str(Path(name, *wildcards))]


def step_inputs(name):
    return lambda wildcards: wiring.step_inputs(f"{name}/{wildcards.key}")


def step_threads(name):
    return lambda wildcards: wiring.request(f"{name}/{wildcards.key}").threads


def step_memory(name):
    return lambda wildcards, attempt: wiring.request(f"{name}/{wildcards.key}").memory_mb(attempt)


def step_minutes(name):
    return lambda wildcards, attempt: wiring.request(f"{name}/{wildcards.key}").minutes(attempt)


def step_label(name):
    return lambda wildcards: wiring.run.steps[f"{name}/{wildcards.key}"].label


def study_inputs(wildcards):
    digested = []
    if wildcards.study in wiring.deferred:
        digested = checkpoints.digest.get(study=wildcards.study).output
    return [*digested, *wiring.study_inputs(wildcards.study)]
