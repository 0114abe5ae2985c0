import pytest

from bot.scan.logs import excerpt, same_failure, useful_part

EXIT = "##[error]Process completed with exit code 1."


def step(command, *output):
    settings = ["shell: /usr/bin/bash -e {0}", "env:", "  CI: true", "##[endgroup]"]
    return [f"##[group]Run {command}", f"\x1b[36;1m{command}\x1b[0m", *settings, *output]


def job(*lines):
    start = ["Current runner version", "##[group]Runner Image", "ubuntu", "##[endgroup]"]
    everything = [*start, *step("make setup", "done"), *lines, "Post job cleanup.", "git config"]
    return "\ufeff" + "".join(f"2025-01-02T03:04:05.1234567Z {line}\r\n" for line in everything)


def test_only_the_failing_step_is_kept():
    token = "ghp_" + "a1B2" * 9
    log = job(*step("pytest", f"\x1b[31mbad\x1b[0m {token}", EXIT), *step("upload", "sent"))
    assert useful_part(log) == f"Run pytest\nbad [redacted]\n{EXIT}"


def test_a_later_error_does_not_hide_the_first():
    part = useful_part(job(*step("pytest", "bad", EXIT), *step("upload", "##[error]No files")))
    assert "bad" in part
    assert "No files" in part


def test_a_huge_log_keeps_the_command_and_the_end():
    part = useful_part(job(*step("make", *["some noise"] * 10_000, "the cause", EXIT)))
    assert part.startswith("Run make\n")
    assert part.endswith(f"the cause\n{EXIT}")
    assert len(part) < 6_100


def test_passes_do_not_crowd_out_a_failure():
    passes = ["--- PASS: TestA (0.00s)"] * 3_000
    assert "TestB" in useful_part(job(*step("go test", *passes, "--- FAIL: TestB", *passes, EXIT)))


def test_a_log_without_an_error_gives_its_last_step():
    assert useful_part(job(*step("make", "working"))) == "Run make\nworking"
    assert useful_part("") == ""


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("==== 1 failed in 0.1s ====", "== 1 failed, 12 passed in 61.25s (0:01:01) =="),
        ("collected 1 item\na.py F [100%]", "collected 3 items\na.py F. [ 66%]\nb.py . [100%]"),
        ("<A at 0x7f00aa11bb22>", "<A at 0x7f99cc11dd00>"),
        ("/tmp/factory-work-ab_1x/repository/a.py", "/tmp/factory-work-9zz/repository/a.py"),
        ("/tmp/pytest-of-me/pytest-1/a", "/tmp/pytest-of-me/pytest-22/a"),
        (
            "✕ adds (3 ms)\nTests: 1 failed, 1 total",
            "✓ b\n✕ adds\nTests: 1 failed, 1 passed, 2 total",
        ),
        ("--- FAIL: TestA (0.00s)", "ok  \tpkg\t0.1s\n--- FAIL: TestA (1.20s)"),
        ("not ok 1 - a\n# pass 0", "ok 1 - b\nnot ok 2 - a\n# pass 1"),
        (excerpt("a long line\n" * 900 + "in 1s"), excerpt("a long line\n" * 900 + "in 11s")),
    ],
    ids=range(9),
)
def test_what_changes_from_run_to_run_is_the_same_failure(one, other):
    assert same_failure(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("FAILED a.py::test_1", "FAILED a.py::test_2"),
        ("FAILED a.py::test_1", "FAILED a.py::test_1\nFAILED a.py::test_2"),
        ("FAILED a.py::test_wait[5s]", "FAILED a.py::test_wait[9s]"),
        ("a.py::test_a FAILED [ 50%]", "a.py::test_b FAILED [ 50%]"),
        ("/tmp/x/repository/a.py:1: error", "/tmp/y/repository/b.py:1: error"),
        ("1 failed, 2 passed", "2 failed, 1 passed"),
    ],
)
def test_another_failure_is_not_the_same(one, other):
    assert not same_failure(one, other)
    assert not same_failure(other, one)


@pytest.mark.parametrize("piece", ["a::", "1", ".", " ", "1m"])
def test_one_huge_line_is_read_in_good_time(piece):
    line = piece * 200_000
    assert not same_failure(line + "!", line + "?")


def test_a_long_log_keeps_its_start_and_its_end():
    cut = excerpt("first\n" + "noise\n" * 100_000 + "1 failed")

    assert cut.startswith("first")
    assert cut.endswith("1 failed")
    assert len(cut) < 6_100
