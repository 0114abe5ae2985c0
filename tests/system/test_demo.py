import re
import subprocess
import sys
import time
from pathlib import Path

from tests.support.cli import run_demo


def test_the_demo_builds_a_working_program_within_a_minute(tmp_path):
    started = time.monotonic()
    output = run_demo(tmp_path)
    assert time.monotonic() - started < 60

    assert "scripted" in output
    assert "\x1b" not in output
    assert len(re.findall(r"^  #\d+ ", output, re.MULTILINE)) == 4
    attempts = dict(re.findall(r"task (\w+): merged, attempt (\d)", output))
    assert attempts == {"money": "1", "settle": "2", "expenses": "1", "command": "2"}
    assert "loses a cent" in output
    assert "trip.csv` prints nothing" in output
    assert len(re.findall(r"^  proven ", output, re.MULTILINE)) == 2
    first_merge = output.index(": merged")
    assert all(output.index(f"task {id_}: developing") < first_merge for id_ in ("money", "settle"))
    assert "driver pays guide 65.95" in output

    assert "has checked out the result" in output
    project = re.search(r"kept in (.+)", output)[1]
    kept = Path(project).glob(".git/factory/runs/*/evidence/acceptance-*/E*.txt")
    assert any("bad.csv: line 2" in file.read_text() for file in kept)
    tests = subprocess.run([sys.executable, "-m", "unittest"], cwd=project, capture_output=True)
    assert tests.returncode == 0
    assert b"Ran 12 tests" in tests.stderr
