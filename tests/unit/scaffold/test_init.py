import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from bot.cli import init
from bot.config import CONFIG_PATH, Config, parse_config
from bot.errors import BadInput
from bot.github import workflows
from bot.plans.request import Request, request_in
from bot.scaffold import render, source
from bot.scaffold.repository import WorkingCopy
from bot.scaffold.vendoring import OWN_CHECKOUT, files_in
from tests.support.hub import open_site
from tests.support.user_repository import UserRepository

CHECKOUT = Path(__file__).parents[3]
ACTION = "owner/app-factory@v1"
COMMIT = "a1" * 20


@pytest.fixture
def project(tmp_path):
    """It has no commit yet."""
    project = UserRepository(tmp_path / "my shop")
    (project.path / workflows.FOLDER).mkdir(parents=True)
    project.git("init")
    return project


def workflow(project, file):
    return yaml.load((project.path / workflows.FOLDER / file).read_text(), yaml.BaseLoader)


def test_the_config_holds_the_commands_of_the_stack(project, capsys):
    (project.path / "go.mod").write_text("module shop")
    init.command(project.path, action=ACTION)
    config = parse_config((project.path / CONFIG_PATH).read_text())
    assert (config.sandbox, config.setup) == ("docker", ("go mod download",))
    assert "go test ./..." in config.checks
    assert config.daily_budget_usd == 100
    said = capsys.readouterr().out
    for step in ("ANTHROPIC_API_KEY", "label create", "approve pull requests", "push", "doctor"):
        assert step in said


def test_with_no_stack_the_plan_proposes_the_commands(project):
    init.command(project.path, action=ACTION)
    config = parse_config((project.path / CONFIG_PATH).read_text())
    assert (config.setup, config.checks) == (None, None)


def test_the_end_of_the_repositorys_ci_wakes_the_factory(project, capsys):
    for file, text in {
        "a.yml": "name: C++\non: [push]",
        "b.yaml": "on: {pull_request: {}}",
        "broken.yml": "on: [",
        "nightly.yml": "name: Nightly\non: schedule",
        "target.yml": "name: Target\non: pull_request_target",
    }.items():
        (project.path / workflows.FOLDER / file).write_text(text)
    init.command(project.path, action=ACTION)
    assert "Register an App" in capsys.readouterr().out
    followed = workflow(project, workflows.WAKE)["on"]["workflow_run"]["workflows"]
    assert followed == [r"C\+\+", ".github/workflows/b.yaml", "Target"]


def test_only_work_gets_the_model_key_and_no_secret_reaches_a_branch(project):
    init.command(project.path, action=ACTION)
    texts = {file: json.dumps(workflow(project, file)) for file in workflows.ALL}
    assert [file for file in texts if workflows.MODEL_KEY in texts[file]] == [workflows.WORK]
    second_tick = workflow(project, workflows.WORK)["jobs"]["second-tick"]
    assert "API_KEY" not in json.dumps(second_tick).replace("LANGSMITH_API_KEY", "")
    assert "secrets" not in texts[workflows.RELAY]
    assert workflow(project, workflows.RELAY)["jobs"]["relay"]["permissions"] == {
        "actions": "write"
    }
    on_default_branch = {"issues", "issue_comment", "workflow_dispatch", "schedule"}
    on_default_branch |= {"status", "check_suite"}
    for file in set(texts) - {workflows.RELAY}:
        assert set(workflow(project, file)["on"]) <= on_default_branch


def test_the_form_applies_no_label_and_the_planner_reads_its_fields(project):
    init.command(project.path, action=ACTION)
    form = yaml.safe_load((project.path / render.FORM_PATH).read_text())
    assert "labels" not in form
    labels = [field["attributes"]["label"] for field in form["body"][1:]]
    answers = zip(labels, ["A shop", "docs/a.md\nb.py", "3", "prd.json"], strict=True)
    body = "\n\n".join(f"### {label}\n\n{answer}" for label, answer in answers)
    assert request_in(body) == Request(("docs/a.md", "b.py"), 3, "prd.json")


def test_a_second_run_changes_nothing(project, capsys):
    init.command(project.path, vendor=True)
    before, _ = files_in(project.path), capsys.readouterr()
    init.command(project.path, vendor=True)
    assert files_in(project.path) == before
    assert capsys.readouterr().out.count("unchanged") == 6


def test_only_force_replaces_files_and_never_the_config(project, capsys):
    init.command(project.path, vendor=True)
    written = files_in(project.path)
    mine = [CONFIG_PATH, ".github/workflows/factory.yml", ".github/factory/bot/old.py"]
    for name in mine:
        (project.path / name).write_text("mine")

    init.command(project.path, vendor=True)
    assert files_in(project.path) == written | dict.fromkeys(mine, b"mine")
    assert "--force" in capsys.readouterr().out

    init.command(project.path, vendor=True, force=True)
    assert files_in(project.path) == written | {CONFIG_PATH: b"mine"}


def test_with_a_server_no_event_starts_a_workflow(project):
    init.command(project.path, action=ACTION)
    init.command(project.path, action=ACTION, server=True, force=True)
    files = files_in(project.path / workflows.FOLDER)
    assert set(files) == {workflows.WAKE, workflows.WORK}
    assert all(list(workflow(project, file)["on"]) == ["workflow_dispatch"] for file in files)
    assert all(len(workflow(project, file)["jobs"]) == 1 for file in files)


def test_the_repositorys_ignore_patterns_leave_nothing_out_of_the_copy(project):
    init.command(project.path, vendor=True)
    project.commit({".gitignore": "*.txt\nlocal/\n"})
    copied = {f".github/factory/{name}" for name in files_in(project.path / ".github/factory")}
    assert ".github/factory/requirements/base.txt" in copied
    assert copied <= project.files("HEAD")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"action": "owner/name"}, "OWNER/REPO@REF"),
        ({"action": "owner/name@v1\nrun: true"}, "OWNER/REPO@REF"),
        ({"action": ACTION, "vendor": True}, "not both"),
        ({"action": ACTION, "runs_on": " "}, "--runs-on"),
        ({"action": ACTION, "runs_on": "Ubuntu-Slim"}, "15 minutes and cannot run Docker"),
        ({"action": ACTION, "runs_on": "a\nsteps: []"}, "--runs-on"),
    ],
)
def test_bad_flags_write_nothing(project, flags, message):
    with pytest.raises(BadInput, match=message):
        init.command(project.path, **flags)
    assert not files_in(project.path / ".github")


def test_a_folder_that_cannot_be_set_up_gets_one_line(project, tmp_path):
    with pytest.raises(BadInput, match="not a git repository"):
        init.command(tmp_path / "missing", action=ACTION)
    (project.path / ".github/ISSUE_TEMPLATE").write_text("")
    with pytest.raises(BadInput, match=r"Cannot set up .*ISSUE_TEMPLATE"):
        init.command(project.path, action=ACTION)


@pytest.fixture
def installed_from(tmp_path, monkeypatch):
    def installed_from(record):
        folder = tmp_path / "packages/app_factory-0.1.0.dist-info"
        folder.mkdir(parents=True)
        (folder / "direct_url.json").write_text(json.dumps(record))
        monkeypatch.setattr(source, "CHECKOUT", folder.parent)

    return installed_from


@pytest.mark.parametrize(
    "url", ["https://github.com/owner/name", "ssh://git@github.com/owner/name.git"]
)
def test_the_workflows_point_at_the_commit_that_was_installed(project, installed_from, url):
    installed_from({"url": url, "vcs_info": {"vcs": "git", "commit_id": COMMIT}})
    init.command(project.path)
    [step] = workflow(project, workflows.WORK)["jobs"]["work"]["steps"]
    assert step["uses"] == f"owner/name/actions/work@{COMMIT}"


@pytest.mark.parametrize(
    "record",
    [
        {"url": "file:///dist/app_factory.whl", "archive_info": {}},
        {"url": "file:///owner/name", "vcs_info": {"commit_id": COMMIT}},
        {"url": "https://git.example.com/owner/name", "vcs_info": {"commit_id": COMMIT}},
    ],
)
def test_a_source_that_github_cannot_download_names_both_flags(project, installed_from, record):
    installed_from(record)
    with pytest.raises(BadInput, match=r"--action .* --vendor"):
        init.command(project.path)


def test_a_checkout_gives_its_origin_once_its_commit_is_pushed(project, monkeypatch):
    head = project.commit({"README.md": ""})
    project.git("remote", "add", "origin", "git@github.example.com:owner/name.git")
    monkeypatch.setattr(source, "CHECKOUT", project.path)
    with pytest.raises(BadInput, match="--vendor"):
        source.installed_source("https://github.example.com")
    project.git("update-ref", "refs/remotes/origin/main", head)
    found = source.installed_source("https://github.example.com")
    assert found == source.Published("owner/name", head)


def test_this_repository_has_the_files_that_init_writes():
    copy = WorkingCopy(CHECKOUT)
    files = render.workflow_files(
        OWN_CHECKOUT, copy.ci_workflows(), copy.runners(), Config(), server=False
    )
    for path, text in {**files, render.FORM_PATH: render.goal_form()}.items():
        assert (CHECKOUT / path).read_text() == text, "Run `factory init --vendor --force`."


def write(project, files):
    for name, text in files.items():
        (project.path / name).write_bytes(text.encode())


def runners(project):
    jobs = (job for file in workflows.ALL for job in workflow(project, file)["jobs"].values())
    return [job["runs-on"] for job in jobs]


def test_it_says_that_its_commands_are_guesses_and_what_they_leave_out(project, capsys):
    write(
        project,
        {
            "package.json": '{"scripts": {"test": "tap", "lint": "eslint --fix"}}',
            ".github/workflows/ci.yml": "on: push",
        },
    )
    init.command(project.path, action=ACTION)
    for text in (capsys.readouterr().out, (project.path / CONFIG_PATH).read_text()):
        for words in ("guesses", "factory check", "`lint` is left out", "checks: ci"):
            assert words in text


def test_when_it_does_not_know_it_says_so_and_offers_the_ci(project, capsys):
    write(project, {"package.json": "{}", ".github/workflows/ci.yml": "on: push"})
    init.command(project.path, action=ACTION)
    config = parse_config((project.path / CONFIG_PATH).read_text())
    assert (config.image, config.setup, config.checks) == (None, None, None)
    said = capsys.readouterr().out
    assert "not known how to check" in said
    assert "checks: ci" in said


def test_files_that_git_ignores_or_that_cannot_be_read_are_no_projects(project, capsys):
    (project.path / "build").mkdir()
    write(project, {".gitignore": "build/", "build/go.mod": "", "setup.py": "#" * 3_000_000})
    (project.path / "package.json").symlink_to("missing")
    init.command(project.path, action=ACTION)
    assert "Stack: Python (pip)\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    "label", ["big-linux", "true", "1e3", "a: b # c", "[a, b]", "${{ vars.R }}"]
)
def test_the_runner_stays_text_and_survives_an_upgrade(project, label):
    init.command(project.path, action=ACTION, runs_on=label)
    init.command(project.path, vendor=True, force=True)
    assert runners(project) == [label] * 6
    work = yaml.safe_load((project.path / workflows.FOLDER / workflows.WORK).read_text())
    assert work["jobs"]["work"]["runs-on"] == label


def test_a_new_runner_replaces_the_old_and_reaches_workflows_that_come_later(project):
    init.command(project.path, action=ACTION, server=True, runs_on="old")
    init.command(project.path, action=ACTION, server=True, runs_on="new", force=True)
    init.command(project.path, action=ACTION, force=True)
    assert runners(project) == ["new"] * 6


@pytest.mark.parametrize("runner", [["self-hosted", "x64"], {"group": "big", "labels": ["x64"]}])
def test_a_runner_that_a_person_set_in_one_workflow_is_kept(project, runner):
    init.command(project.path, action=ACTION)
    path = project.path / workflows.FOLDER / workflows.WORK
    path.write_text(path.read_text().replace("ubuntu-latest", json.dumps(runner), 1))
    init.command(project.path, action=ACTION, force=True)
    assert workflow(project, workflows.WORK)["jobs"]["work"]["runs-on"] == runner
    assert runners(project).count("ubuntu-latest") == 5


def test_no_file_has_the_quotes_that_formatters_disagree_about(project):
    write(
        project, {"package.json": '{"scripts": {"test": "tap"}}', "setup.py": "", "test_a.py": ""}
    )
    write(project, {".github/workflows/ci.yml": "name: |-\n  CI: it's #1\non: push"})
    init.command(project.path, action=ACTION)
    for content in files_in(project.path / ".github").values():
        assert not {getattr(token, "style", None) for token in yaml.scan(content)} & {"'", '"'}
    assert workflow(project, workflows.WAKE)["on"]["workflow_run"]["workflows"] == ["CI: it's #1"]


def test_prettier_is_told_once_to_pass_over_the_copy(project, capsys):
    write(project, {".prettierignore": "dist\r\nlib"})
    init.command(project.path, vendor=True)
    assert "git add --force .prettierignore" in capsys.readouterr().out
    init.command(project.path, vendor=True, force=True)
    assert (project.path / ".prettierignore").read_bytes() == (
        b"dist\r\nlib\r\n# Written by `factory init`.\r\n.github/factory\r\n"
    )


@pytest.mark.parametrize(
    ("settings", "is_ignored"), [("singleQuote: true", False), ("tabWidth: 4", True)]
)
def test_the_workflows_are_ignored_only_under_another_layout(project, settings, is_ignored):
    write(project, {".prettierrc": settings, ".prettierignore": ""})
    init.command(project.path, action=ACTION)
    ignored = (project.path / ".prettierignore").read_text().split()
    assert (".github/workflows/factory.yml" in ignored) is is_ignored


def test_yamllint_is_told_to_pass_over_every_file(project):
    write(project, {".yamllint": "extends: default"})
    init.command(project.path, vendor=True)
    first_lines = {path.read_text().split("\n")[0] for path in project.path.rglob("*.yml")}
    assert first_lines == {"# yamllint disable-file"}


def test_ruff_passes_over_the_copy_and_other_linters_are_named(project, capsys):
    write(project, {"ruff.toml": "line-length = 20\nlint.select = ['E']", ".flake8": ""})
    init.command(project.path, vendor=True)
    assert "Exclude it from flake8" in capsys.readouterr().out
    for paths in (["."], ["--force-exclude", ".github/factory/bot/errors.py"]):
        subprocess.run(
            [sys.executable, "-m", "ruff", "check", *paths], cwd=project.path, check=True
        )


def test_the_commit_step_takes_the_files_where_the_repository_ignores_them(project, capsys):
    (project.path / ".gitignore").write_text(".*\n")
    init.command(project.path, action=ACTION)

    (step,) = (line for line in capsys.readouterr().out.splitlines() if "git add" in line)
    project.git(*step.partition("&&")[0].split()[1:])

    assert {CONFIG_PATH, f"{workflows.FOLDER}/{workflows.WORK}"} <= {
        *project.git("ls-files").split()
    }


def work_job(project, config):
    (project.path / CONFIG_PATH).write_text(config)
    init.command(project.path, action=ACTION)
    return workflow(project, workflows.WORK)["jobs"]["work"]


@pytest.mark.parametrize(
    ("config", "uses_oidc"),
    [
        ("", False),
        ("oidc: true", True),
        ("provider: bedrock", True),
        ("provider: {qa: vertex}", True),
        ("provider: bedrock\noidc: false", False),
        ("provider: foundry", False),
    ],
)
def test_only_work_that_signs_in_with_oidc_may_have_its_token(project, config, uses_oidc):
    assert ("id-token" in work_job(project, config)["permissions"]) == uses_oidc
    texts = "".join(json.dumps(workflow(project, file)) for file in workflows.ALL)
    assert texts.count("id-token") == uses_oidc


def test_the_work_gets_what_its_providers_and_registries_need_and_no_more(project, capsys):
    registries = [
        {"url": "https://packages.example.com/npm", "secret": "NPM_TOKEN"},
        {"url": "https://packages.example.org", "secret": "GITHUB_TOKEN"},
    ]
    job = work_job(project, json.dumps({"provider": "bedrock", "registries": registries}))

    [step] = job["steps"]
    assert step["env"]["NPM_TOKEN"] == "${{ secrets.NPM_TOKEN }}"
    assert step["env"]["AWS_REGION"] == "${{ vars.AWS_REGION }}"
    assert not {"GITHUB_TOKEN", "GOOGLE_CREDENTIALS"} & set(step["env"])
    assert (step["with"]["extras"], job["permissions"]["packages"]) == ("bedrock", "read")
    texts = "".join(json.dumps(workflow(project, file)) for file in workflows.ALL)
    assert texts.count("secrets.NPM_TOKEN") == 1
    said = capsys.readouterr().out
    assert "gh secret set NPM_TOKEN" in said
    assert "AWS_ROLE_ARN" in said
    assert "ANTHROPIC_API_KEY" not in said


def test_a_broken_config_is_named_and_the_workflows_are_written(project, capsys):
    assert "ANTHROPIC_WORKSPACE_ID" in work_job(project, "provider: bedrok")["steps"][0]["env"]
    assert "Did you mean `bedrock`?" in " ".join(capsys.readouterr().out.split())


def test_relay_dispatches_with_curl_of_ubuntu_22_04(project, tmp_path):
    init.command(project.path, action=ACTION)
    (step,) = workflow(project, workflows.RELAY)["jobs"]["relay"]["steps"]
    assert "--json" not in step["run"]  # added in curl 7.82, and Ubuntu 22.04 has 7.81

    with open_site(tmp_path / "site") as site:
        site.workflow(workflows.WAKE, on={"workflow_dispatch": []})
        environment = {
            "PATH": os.environ["PATH"],
            "GITHUB_TOKEN": site.bot({"actions": "write"}).token,
            "GITHUB_API_URL": site.url,
            "GITHUB_REPOSITORY": site.name,
            "BRANCH": '"main"',
        }
        subprocess.run(["bash", "-ec", step["run"]], env=environment, check=True)

        assert [run.workflow.file for run in site.queued()] == [workflows.WAKE]
