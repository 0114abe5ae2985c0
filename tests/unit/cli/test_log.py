import logging

from bot.cli.workflow_run import Harmless


def test_no_logged_text_issues_a_workflow_command_or_shows_a_secret():
    text = f"one\r::error::two\n  ::add-mask::x ##[group] ghp_{'a1B2' * 9}"

    lines = Harmless().format(logging.makeLogRecord({"msg": text})).splitlines()

    assert [line[9:] for line in lines] == [
        "one",
        "::error::two",
        "  ::add-mask::x ## [group] [redacted]",
    ]
    assert all(line[0].isdigit() for line in lines)
