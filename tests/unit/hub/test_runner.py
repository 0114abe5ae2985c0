import os
import time

import pytest

from bot.hub import runner
from bot.hub.runner import ProcessRunner


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def dispatch(site, me):
    def dispatch(script, shell="/bin/sh"):
        inputs = {"shell": shell, "script": script}
        me.do("POST", "/actions/workflows/work.yml/dispatches", ref="main", inputs=inputs)
        return site.hub.runs(site.name)[-1]

    site.workflow(on={"workflow_dispatch": []}, inputs=["shell", "script"])
    return dispatch


@pytest.fixture
def processes(site, tmp_path):
    def command(run):
        return [run.inputs["shell"], "-c", run.inputs["script"]]

    return ProcessRunner(site.hub, command, {"PATH": os.defpath, "WORD": "hi"}, tmp_path)


def output_of(run, folder):
    log = folder / f"{run.id}.log"
    wait_until(lambda: log.exists() and log.read_text())
    return log.read_text().strip()


def test_a_run_ends_as_its_process_does(dispatch, processes, tmp_path):
    runs = [
        dispatch("", shell="/missing"),
        dispatch("exit 3"),
        dispatch("echo $WORD $GITHUB_RUN_ID"),
    ]
    assert not processes.idle

    with processes:
        wait_until(lambda: processes.idle)

    assert [run.conclusion for run in runs] == ["failure", "failure", "success"]
    assert "could not start" in output_of(runs[0], tmp_path)
    assert output_of(runs[2], tmp_path) == f"hi {runs[2].id}"


def test_cancelling_a_run_ends_its_process(me, dispatch, processes, tmp_path):
    with processes:
        run = dispatch("echo $$; exec sleep 60")
        pid = int(output_of(run, tmp_path))
        me.do("POST", f"/actions/runs/{run.id}/cancel")
        wait_until(lambda: processes.idle)

        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_leaving_kills_a_process_that_ignores_sigterm(dispatch, processes, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "GRACE_SECONDS", 0.05)
    with processes:
        run = dispatch("trap '' TERM; echo $$; exec sleep 60")
        pid = int(output_of(run, tmp_path))

    assert run.conclusion == "cancelled"
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_a_run_left_in_progress_by_a_crash_has_failed(site, dispatch, processes):
    run = dispatch("true")
    site.hub.start_run(run.id)

    with processes:
        assert (run.status, run.conclusion) == ("completed", "failure")
