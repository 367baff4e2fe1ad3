"""How a job's script gets its task done. Every job pays for this module's imports, so it has few."""

import json
import signal
import socket
import sys
from pathlib import Path

from mvaflow.pipeline import STATE_FOLDER


def start_task(results: str, task: str, threads: int = 1) -> None:
    """In a fork of the run's server, if it has one, and otherwise in this process."""
    stop_at_interrupt()
    if connection := _connect(server_file(Path(results))):
        with connection:
            socket.send_fds(connection, [json.dumps([task, threads]).encode()], [1, 2])
            status = connection.recv(1)
        sys.exit(status[0] if status else f"mvaflow: the process for {task} was killed.")
    from mvaflow.pipeline.worker import run_task

    run_task(results, task, threads)


def stop_at_interrupt() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C stops compiled code too, and without a traceback.


def server_file(results: Path) -> Path:
    """Holds the address of the run's fork server. A run on a cluster has none."""
    return results / STATE_FOLDER / "fork_server"


def _connect(file: Path) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(file.read_bytes())
    except OSError:
        connection.close()
        return None
    return connection
