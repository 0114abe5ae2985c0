import pytest

from bot.scan.ci_triggers import passes_over


def is_absent(on, *, with_an_app):
    text = f"\ufeffon: {on}\r\njobs: {{}}\r\n"
    return passes_over(text, "factory/task-2", "live", pushes_start_ci=with_an_app)


@pytest.mark.parametrize(
    "on",
    [
        "push",
        "[push, workflow_dispatch]",
        "{push: {paths: ['src/**']}}",
        "{push: {branches: ['**']}}",
        "{push: {branches: ['*/task-[0-9]+']}}",
        "{push: {branches-ignore: [live]}}",
        "{push: null, pull_request: {types: [closed]}}",
    ],
)
def test_a_push_trigger_is_enough_only_with_an_app(on):
    assert is_absent(on, with_an_app=False)
    assert not is_absent(on, with_an_app=True)


@pytest.mark.parametrize(
    "push",
    [
        "{branches: [live, 'feature/**']}",
        "{branches: '*'}",
        "{branches: ['**', '!factory/**']}",
        "{branches-ignore: ['factory/*']}",
        "{branches: ['+(']}",
    ],
)
def test_a_filter_that_leaves_the_factorys_branches_out(push):
    assert is_absent(f"{{push: {push}}}", with_an_app=True)


@pytest.mark.parametrize(
    "on",
    [
        "[push, pull_request]",
        "{push: null, pull_request_target: {types: [opened, synchronize]}}",
        "{push: {branches: [live]}}",
        "{push: {branches: [main, master, develop, 'release/**', 'v[0-9]+', '1.x']}}",
        "{push: {tags: ['v*']}}",
        "{push: {tags: ['v*'], branches-ignore: ['**']}}",
        "{schedule: [{cron: '0 0 * * *'}]}",
        "[unclosed",
    ],
)
def test_what_runs_on_pull_requests_or_on_nobodys_branch_is_not_missed(on):
    assert not is_absent(on, with_an_app=False)
