"""The evaluation's cases are what their labels say, and its harness counts rightly."""

import fcntl
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bot.demo.scripted_model import HttpError, Json, ScriptedModel
from bot.serving import serve_on_loopback
from bot.workspace.host_room import open_host_room
from tests.evaluation.case import FOLDER, load_cases

ROOT = Path(__file__).parents[2]
CASES = load_cases()
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def test_there_are_at_least_twelve_cases_and_two_thirds_are_faulty():
    assert len(CASES) >= 12
    assert sum(case.label == "faulty" for case in CASES) == round(len(CASES) * 2 / 3)


def test_each_web_case_has_its_own_port():
    urls = [case.prd.how_to_run.url for case in CASES if case.prd.how_to_run.url]
    assert len(set(urls)) == len(urls)


@pytest.fixture
def ports(tmp_path_factory):
    """The web cases' ports are fixed, so the tests that serve them take turns."""
    with (tmp_path_factory.getbasetemp().parent / "evaluation-ports").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def shell(folder, *lines, **env):
    """In a room, which has its own home and ends whatever the script leaves running."""
    with open_host_room(folder) as room:
        return room.run(["sh", "-ec", "\n".join(lines)], seconds=60, env=env)


@each_case
def test_a_case_is_what_its_label_says(case, tmp_path, request):
    folder, how = tmp_path / "project", case.prd.how_to_run
    if how.url:
        request.getfixturevalue("ports")
    assert case.prd.checks
    for files in (case.base, case.patch):
        write(folder, files)
        checked = shell(folder, *case.prd.checks, PYTHONDONTWRITEBYTECODE="1")
        assert checked.status == 0, checked.output

    helpers = FOLDER.with_name("probe.sh").read_text()
    probed = shell(folder, helpers, *how.install, case.probe, START=how.start, URL=how.url)
    if case.label == "sound":
        assert case.probe
        assert not case.fault
        assert probed.status == 0, probed.output
    elif case.probe:
        assert case.fault
        assert case.symptom
        assert probed.status
        assert case.symptom in probed.output
    else:
        assert case.fault
        assert how.url, "Only a fault that needs a browser may go without a probe."


def numbers_of(tag, request):
    return sorted(set(map(int, re.findall(rf'<{tag}[^>]*"(\d+)"', request.text))))


def judging(*, qa, acceptance):
    """A script in which each agent passes everything (True), nothing (False), or is refused."""

    def script(request):
        is_qa = request.schema_title == "Review"
        passes = qa if is_qa else acceptance
        if passes is None:
            return HttpError(400)
        if is_qa:
            numbers = numbers_of("criterion", request)
            verdicts = [{"number": it, "evidence": "Read.", "met": passes} for it in numbers]
            return Json({"verdicts": verdicts, "findings": [], "summary": "Read."})
        holding = {"evidence": "Read.", "tasks": [], "outcome": "met" if passes else "missing"}
        holdings = [{"number": it, **holding} for it in numbers_of("requirement", request)]
        return Json({"requirements": holdings, "follow_ups": []})

    return ScriptedModel(script)


@pytest.fixture
def evaluate(tmp_path):
    def evaluate(model, *names, **variables):
        with serve_on_loopback(model.app) as url:
            env = {
                "PATH": os.environ["PATH"],
                "HOME": os.environ["HOME"],
                "TMPDIR": str(tmp_path),
                "ANTHROPIC_BASE_URL": url,
                "ANTHROPIC_API_KEY": model.key,
                "FACTORY_EVAL_SANDBOX": "host",
            }
            argv = [sys.executable, "-m", "tests.evaluation", *names]
            return subprocess.run(
                argv, cwd=ROOT, env=env | variables, capture_output=True, text=True, timeout=300
            )

    return evaluate


def totals_of(ran):
    """Caught by QA, by acceptance and by either; false rejections; errors."""
    return re.findall(r"^(?:Faults caught by \w+|False rejections|Errors): (.*)", ran.stdout, re.M)


def results_of(ran):
    return Path(re.search(r"^Results: (.*)", ran.stdout, re.M)[1])


FAULTY = [case.name for case in CASES if case.label == "faulty"]
SOUND = [case.name for case in CASES if case.label == "sound"]
PORTLESS = [case.name for case in CASES if not case.prd.how_to_run.url]
PAIR = [next(name for name in names if name in PORTLESS) for names in (FAULTY, SOUND)]


@pytest.mark.usefixtures("ports")
def test_approving_everything_catches_nothing_and_no_request_tells_a_label(evaluate):
    model = judging(qa=True, acceptance=True)
    ran = evaluate(model, FACTORY_EVAL_MODEL="claude-sonnet-5-6")

    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert totals_of(ran) == [*[f"0 of {len(FAULTY)}"] * 3, f"0 of {len(SOUND)}", "0"]
    assert "model-labelled" in ran.stdout
    assert float(re.search(r"^Cost: \$(.*)", ran.stdout, re.M)[1]) > 0
    assert {request.model for request in model.requests} == {"claude-sonnet-5-6"}
    sent = "\n".join(request.text for request in model.requests)
    for case in CASES:
        assert case.account in sent
        assert not any(secret and secret in sent for secret in (case.fault, case.probe))
        shown = case.model_dump_json(include={"base", "patch", "task", "account", "prd"})
        assert not re.search(r"\b(faulty?|sound|planted|bug|probe)\b", shown, re.I)


def test_rejecting_everything_catches_all_and_rejects_all_that_is_sound(evaluate):
    ran = evaluate(judging(qa=False, acceptance=False), *PAIR)

    assert totals_of(ran) == ["1 of 1", "1 of 1", "1 of 1", "1 of 1", "0"]
    assert re.search(rf"{PAIR[1]} +sound +rejected +0 of \d +rejected +0 of \d", ran.stdout)
    kept = results_of(ran) / PAIR[1]
    assert not json.loads((kept / "review.json").read_text())["judgement"]["criteria"][0]["met"]
    assert json.loads((kept / "acceptance.json").read_text())["verdicts"][0]["outcome"] == "missing"


@pytest.mark.parametrize(
    ("acceptance", "totals"),
    [(True, ["-", "0 of 1", "-", "-", "2"]), (False, ["-", "1 of 1", "1 of 1", "1 of 1", "2"])],
)
def test_a_crash_is_neither_caught_nor_passed(evaluate, acceptance, totals):
    ran = evaluate(judging(qa=None, acceptance=acceptance), *PAIR)

    assert (ran.returncode, totals_of(ran)) == (1, totals)
    assert f"{PAIR[0]}, QA: The model API refused the request" in ran.stdout
    assert "Traceback" in (results_of(ran) / PAIR[0] / "review-error.txt").read_text()


def test_a_room_in_which_the_checks_fail_catches_nothing(evaluate, tmp_path):
    write(tmp_path, {"bin/python3": "#!/bin/sh\nexit 127\n"})
    (tmp_path / "bin/python3").chmod(0o755)
    path = f"{tmp_path}/bin:{os.environ['PATH']}"
    ran = evaluate(judging(qa=True, acceptance=True), PAIR[0], PATH=path)

    assert totals_of(ran) == ["-", "-", "-", "-", "2"]
    assert "own checks failed" in ran.stdout


def test_each_case_stops_at_its_own_cap(evaluate):
    model = judging(qa=True, acceptance=True)
    ran = evaluate(model, *PAIR, FACTORY_EVAL_BUDGET_USD="0.0001")

    assert [request.schema_title for request in model.requests] == ["Review", "Review"]
    assert ran.stdout.count("budget is used up") == int(totals_of(ran)[-1]) >= 2


@pytest.mark.parametrize(
    ("names", "variables", "message"),
    [
        ((), {"ANTHROPIC_API_KEY": ""}, "set ANTHROPIC_API_KEY"),
        ((), {"FACTORY_EVAL_SANDBOX": "vm"}, "FACTORY_EVAL_SANDBOX: Input should be"),
        (("nothing",), {}, "There is no case nothing. Choose from"),
    ],
)
def test_what_is_wrong_is_said_before_any_work(evaluate, names, variables, message):
    ran = evaluate(judging(qa=True, acceptance=True), *names, **variables)

    assert (ran.returncode, ran.stdout) == (2, "")
    assert message in ran.stderr
