"""The Slurm profile, on a one-node cluster that listens on the loopback address."""

import contextlib
import getpass
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

import mvaflow
from tests.events.helpers import normal, write
from tests.workflow.driving import CHECKOUT, LINE, MVAFLOW, POINTS, SNAKEMAKE, call, published

# This cluster keeps no accounts, so the executor has to ask squeue.
POLLING = [
    "--slurm-status-command=squeue",
    "--slurm-init-seconds-before-status-checks=1",
    "--seconds-between-status-checks=1",
]
STUDY = """
classification:
  arc:
    signal: {generate: arc, n_events: 200}
    background: {files: ../files/*.csv, weight: w}
    selection: x1 > -1
    features: [x1, x2, x3]
    classifiers: {bdt: {method: adaboost, n_estimators: 20}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what):
    for _ in range(600):
        if found := condition():
            return found
        time.sleep(0.2)
    raise AssertionError(f"gave up waiting for {what}")


def slurm_conf(folder):
    host = socket.gethostname().partition(".")[0]
    settings = {
        "ClusterName": "test",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmctldPort": free_port(),
        "SlurmdPort": free_port(),
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "SlurmUser": getpass.getuser(),
        "SlurmdUser": getpass.getuser(),
        "AuthInfo": f"socket={folder}/munge.socket",
        "StateSaveLocation": folder / "state",
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "batch_sched_delay=0",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000",
        "PartitionName": f"test Nodes={host} Default=YES State=UP",
    }
    return "".join(f"{key}={value}\n" for key, value in settings.items())


@pytest.fixture
def slurm(program):
    """The environment in which Slurm's commands and Snakemake's executor find the cluster."""
    daemons = {name: program(name) for name in ("munged", "slurmctld", "slurmd")}
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        # Not in the test environment itself, where the executor would slow every call of Snakemake.
        plugins = [f"snakemake-executor-plugin-{name}" for name in ("slurm", "slurm-jobstep")]
        pip = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--no-deps",
            "--constraint",
            CHECKOUT / "requirements.lock",
        ]
        call([*pip, "--target", folder / "plugins", *plugins], folder)

        (folder / "slurm.conf").write_text(slurm_conf(folder))
        # The executor drops SLURM_CONF before it calls srun.
        (folder / "srun").write_text(
            f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {program("srun")} "$@"\n'
        )
        (folder / "srun").chmod(0o755)
        env = {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{folder}:{os.environ['PATH']}",
            "PYTHONPATH": os.pathsep.join(
                filter(None, [str(folder / "plugins"), os.environ.get("PYTHONPATH")])
            ),
        }

        def start(*command):
            log = stack.enter_context((folder / "daemons.log").open("a"))
            daemon = stack.enter_context(
                subprocess.Popen(command, env=os.environ | env, stdout=log, stderr=log)
            )
            stack.callback(daemon.terminate)

        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start(daemons["munged"], "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_for((folder / "munge.socket").exists, "munged")
        start(daemons["slurmctld"], "-D")
        start(daemons["slurmd"], "-D")
        wait_for(lambda: call(["sinfo", "-h", "-o", "%T"], folder, env).stdout.strip() == "idle", "the node")
        yield env


def test_plain_snakemake_runs_on_it_with_nodes_that_do_not_read_the_config(slurm, tmp_path):
    (tmp_path / "points.csv").write_text(POINTS)
    (tmp_path / "my.yaml").write_text(LINE)
    command = [
        *SNAKEMAKE,
        "results/line/summary.json",
        "-s",
        CHECKOUT / "Snakefile",
        "--configfile",
        "my.yaml",
    ]
    command += ["--profile", CHECKOUT / "profiles" / "slurm", *POLLING]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, cwd=tmp_path, env=os.environ | slurm, stdout=log, stderr=log) as run,
    ):
        try:
            wait_for((tmp_path / "results/.mvaflow/orders/report.html").exists, "the orders")
            (tmp_path / "my.yaml").write_text("curve_fits: {line: {half: edited}}")
            assert run.wait(timeout=400) == 0, (tmp_path / "log").read_text()
        finally:
            run.kill()
    assert "submitted with SLURM jobid" in (tmp_path / "log").read_text()
    summary = json.loads((tmp_path / "results" / "line" / "summary.json").read_text())
    assert summary["parameters"]["b"]["value"] == pytest.approx(2)


def test_a_sharded_cluster_run_retries_a_cancelled_job_and_gives_the_local_bytes(slurm, tmp_path):
    local, cluster = tmp_path / "local", tmp_path / "on the cluster"
    for folder in (local, cluster):
        folder.mkdir()
        (folder / "my.yaml").write_text(STUDY)
    (tmp_path / "files").mkdir()
    for i in range(110):
        write(tmp_path / f"files/{i}.csv", normal(4, i, names=["x1", "x2", "x3"]) | {"w": [0.1, 0.7, 1.3, 2]})
    expected = published(mvaflow.run(local / "my.yaml"))
    shards = sorted(path.relative_to(local) for path in local.glob("results/store/shard/*/*"))
    n_shards = len({path.parent for path in shards})
    assert n_shards > 1

    command = [*MVAFLOW, "run", "my.yaml", "--profile", "slurm", *POLLING]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, cwd=cluster, env=os.environ | slurm, stdout=log, stderr=log) as run,
    ):
        try:
            first = wait_for(
                lambda: call(["squeue", "-h", "-o", "%i"], tmp_path, slurm).stdout.split(), "a job"
            )
            call(["scancel", first[0]], tmp_path, slurm)
            assert run.wait(timeout=400) == 0, (tmp_path / "log").read_text()
        finally:
            run.kill()
    assert published(cluster / "results") == expected
    assert all((cluster / path).read_bytes() == (local / path).read_bytes() for path in shards)

    jobs = call(["squeue", "-h", "-t", "all", "-S", "i", "-O", "State,MinMemory,TimeLimit"], tmp_path, slurm)
    # The shards, their merge, training, assessment and evaluation. The cancelled job gets twice as much.
    assert Counter(tuple(line.split()) for line in jobs.stdout.splitlines()) == {
        ("CANCELLED", "1000M", "15:00"): 1,
        ("COMPLETED", "2000M", "30:00"): 1,
        ("COMPLETED", "1000M", "15:00"): n_shards + 3,
    }
