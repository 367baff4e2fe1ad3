import contextlib
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import mvaflow
from tests.workflow.driving import MVAFLOW, PAIR, call, published

RUN = [*MVAFLOW, "run", "my.yaml"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A folder with results and a config that has changed since; and what an undisturbed run makes of it."""
    start = tmp_path_factory.mktemp("start")
    (start / "my.yaml").write_text(PAIR)
    old = published(mvaflow.run(start / "my.yaml"))
    (start / "my.yaml").write_text(PAIR.replace("10.2", "10.4"))
    end = shutil.copytree(start, tmp_path_factory.mktemp("end"), dirs_exist_ok=True)
    began = time.monotonic()
    call(RUN, end)
    return SimpleNamespace(
        start=start, old=old, new=published(end / "results"), seconds=time.monotonic() - began
    )


@contextlib.contextmanager
def running(runs, folder):
    shutil.copytree(runs.start, folder, dirs_exist_ok=True)
    with subprocess.Popen(
        RUN,
        cwd=folder,
        start_new_session=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        # A test runner in the background may ignore these, and its children would too.
        preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in (signal.SIGINT, signal.SIGHUP)],
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def drawing_job(process):
    """Waits for the job that draws the plots."""
    while process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if any(argument.endswith("/present.py") for argument in child.cmdline()):
                    return child
        time.sleep(0.02)
    raise AssertionError("the run ended without drawing")


def drawing_processes(process, folder):
    """The job's script and the fork that works for it, which is suspended in the middle of its work."""
    script = drawing_job(process)
    while not list(folder.glob("results/.mvaflow/scratch/*/plots")):
        time.sleep(0.01)
    [server] = [c for c in psutil.Process(process.pid).children() if "fork_server" in " ".join(c.cmdline())]
    fork = max(server.children(), key=psutil.Process.create_time)
    fork.suspend()
    return {"script": script, "fork": fork}


def assert_whole_and_then_finished(runs, folder):
    files = published(folder / "results")
    assert files.pop("report.html") in (runs.old["report.html"], runs.new["report.html"])
    assert files in [{n: b for n, b in run.items() if n != "report.html"} for run in (runs.old, runs.new)]
    call(RUN, folder)
    assert published(folder / "results") == runs.new


@pytest.mark.parametrize("seed", range(20))
def test_kill_9_at_any_moment(runs, tmp_path, seed):
    with running(runs, tmp_path):
        time.sleep(runs.seconds * (seed + random.Random(seed).random()) / 20)
    assert_whole_and_then_finished(runs, tmp_path)


def test_ctrl_c(runs, tmp_path):
    with running(runs, tmp_path) as process:
        drawing_processes(process, tmp_path)["fork"].resume()
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate()[1]
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert errors.endswith("The same command goes on from here.\n")
    assert_whole_and_then_finished(runs, tmp_path)


def test_a_closed_terminal_leaves_no_socket(runs, tmp_path):
    with running(runs, tmp_path) as process:
        drawing_job(process)
        socket = Path((tmp_path / "results/.mvaflow/fork_server").read_text())
        os.killpg(process.pid, signal.SIGHUP)
        process.communicate()
    assert not socket.parent.exists()


def test_a_job_that_outlives_its_run_does_no_harm(runs, tmp_path):
    with running(runs, tmp_path) as process:
        orphan = drawing_processes(process, tmp_path)["fork"]
        socket = Path((tmp_path / "results/.mvaflow/fork_server").read_text())
        assert socket.parent.stat().st_mode & 0o077 == 0
        process.kill()
        process.wait()
        assert_whole_and_then_finished(runs, tmp_path)
        orphan.resume()
        process.communicate()  # Until the orphan has closed its stderr.
    assert not socket.parent.exists()
    assert "Nothing to be done" in call(RUN, tmp_path).stderr
    call([*MVAFLOW, "verify"], tmp_path)


@pytest.mark.parametrize("victim", ["script", "fork"])
def test_a_killed_job_fails_its_study_and_a_second_run_is_refused(runs, tmp_path, victim):
    with running(runs, tmp_path) as process:
        job = drawing_processes(process, tmp_path)
        assert "Another mvaflow is working in" in call(RUN, tmp_path, succeeds=False).stderr
        job[victim].kill()
        with contextlib.suppress(psutil.NoSuchProcess):
            job["fork"].resume()
        errors = process.communicate()[1]
    assert not (tmp_path / "results/.mvaflow/receipts/present/pair").exists()
    assert process.returncode == 1
    assert "The job for plots and tables was stopped" in errors.splitlines()[-1]
    assert "This study failed" in (tmp_path / "results" / "report.html").read_text()
    assert (tmp_path / "results" / "pair" / "summary.json").read_bytes() == runs.old["pair/summary.json"]


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "none", tmp_path], capture_output=True
    ).returncode:
        pytest.skip("cannot mount a small disk")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize("free_kilobytes", [0, 40, 100])
def test_a_full_disk(runs, small_disk, free_kilobytes):
    shutil.copytree(runs.start, small_disk, dirs_exist_ok=True)
    (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - 1024 * free_kilobytes))
    assert "No space left on device" in call(RUN, small_disk, succeeds=False).stderr.splitlines()[-1]
    assert (small_disk / "results" / "pair" / "summary.json").read_bytes() == runs.old["pair/summary.json"]
    (small_disk / "ballast").unlink()
    call(RUN, small_disk)
    assert published(small_disk / "results") == runs.new


def test_an_unwritable_folder(runs, small_disk):
    shutil.copytree(runs.start, small_disk, dirs_exist_ok=True)
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    [message] = call(RUN, small_disk, succeeds=False).stderr.splitlines()
    assert "results" in message
    assert "Read-only file system" in message
    call([*MVAFLOW, "verify"], small_disk)
