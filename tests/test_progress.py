import io

import pytest

from mvaflow import progress as module


def output(monkeypatch, terminal, seconds_per_step):
    stream = io.StringIO()
    clock = iter(range(100))
    monkeypatch.setattr(stream, "isatty", lambda: terminal)
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(module, "monotonic", lambda: next(clock) * seconds_per_step)
    with module.progress("Boosting", 4000) as advance:
        for _ in range(4):
            advance(1000)
    return stream.getvalue()


def test_long_work_shows_on_a_terminal_and_is_erased(monkeypatch):
    lines = output(monkeypatch, True, 5).split("\x1b[K\r")
    assert lines[0] == "Boosting: 1,000 of 4,000, about 15 s left"
    assert lines[-2:] == ["", ""]


@pytest.mark.parametrize(("terminal", "seconds_per_step"), [(False, 5), (True, 0.1)])
def test_logs_and_short_work_stay_quiet(monkeypatch, terminal, seconds_per_step):
    assert output(monkeypatch, terminal, seconds_per_step) == ""
