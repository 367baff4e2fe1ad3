"""A process that imports once for all of a local run's jobs, and forks for each.

Importing takes a small job longer than its work. Snakemake still starts and stops each job's script, which
hands its task over and stands for the fork: it exits as the fork does, and the fork ends if it is killed.
"""

import atexit
import fcntl
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from select import select
from typing import NoReturn

from threadpoolctl import threadpool_limits

from mvaflow.pipeline.orders import StepOrder
from mvaflow.pipeline.starting import server_file
from mvaflow.pipeline.state import RunState
from mvaflow.pipeline.store.code import fingerprint
from mvaflow.pipeline.worker import prepare_process, run_task

# Ctrl-C and a closed terminal signal every process of a run. The server outlasts that, to remove its folder.
_FROM_THE_TERMINAL = {signal.SIGINT, signal.SIGHUP}


def start_server(results: Path) -> None:
    """It serves until this process ends, however that happens. Without it, jobs import for themselves."""
    if sys.platform != "linux":  # macOS's libraries do not survive a fork.
        return
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        # Only its owner can enter the folder. That of the results may be too long a path for a socket.
        folder = tempfile.mkdtemp(prefix="mvaflow-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        listener.bind(f"{folder}/socket")
        listener.listen()
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, _FROM_THE_TERMINAL)
        try:
            server = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, results, str(listener.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[listener.fileno()],
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        atexit.register(server.communicate)
        server_file(results).write_bytes(os.fsencode(listener.getsockname()))


def _serve(results: Path, listener: socket.socket) -> None:
    """Until standard input closes. This process starts no thread, since a fork would lack it."""
    prepare_process(threads=1)
    while sys.stdin not in select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as script:
            message, streams, _, _ = socket.recv_fds(script, 4096, 2)
            if message:
                task, threads = json.loads(message)
                _prepare(results, task)
                if os.fork() == 0:
                    listener.close()
                    _work(results, task, threads, script, streams)
            for stream in streams:
                os.close(stream)
        _reap(os.WNOHANG)
    shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)
    listener.close()
    _reap(0)


def _prepare(results: Path, task: str) -> None:
    with suppress(Exception):  # The fork will meet the same, and report it as any job does.
        if isinstance(order := RunState(results).read_order(task), StepOrder):
            _load(tuple(module for module in order.modules if module.startswith("mvaflow.")))


@cache
def _load(modules: tuple[str, ...]) -> None:
    fingerprint(modules)  # It remembers what it has parsed.
    for module in modules:
        import_module(module)


def _work(results: Path, task: str, threads: int, script: socket.socket, streams: list[int]) -> NoReturn:
    status = 1
    try:
        for number, stream in enumerate(streams, start=1):
            os.dup2(stream, number)
        _end_with(script)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _FROM_THE_TERMINAL)
        threadpool_limits(threads, "openmp")  # If the server has loaded it, it has read its variable.
        run_task(str(results), task, threads)
        status = 0
    except SystemExit as exit:
        print(exit.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            script.send(bytes([status]))
        os._exit(status)


def _end_with(script: socket.socket) -> None:
    """The system sends SIGIO when the script's end of the socket closes, and that ends even compiled code."""
    os.register_at_fork(after_in_child=script.close)
    fcntl.fcntl(script, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(script, fcntl.F_SETFL, os.O_ASYNC)
    if select([script], [], [], 0)[0]:
        os._exit(1)


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
