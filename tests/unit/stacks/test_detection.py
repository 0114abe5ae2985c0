import pytest

from tests.support.look_alike import CI, detected, package, workflow

PYTHON = {"requirements.txt": "pytest"}
DATABASE = {"services": {"db": {"image": "postgres"}}}


@pytest.mark.parametrize(
    ("files", "image", "checks"),
    [
        (
            {"pom.xml": "<java.version>25</java.version>", "mvnw": "", "core/pom.xml": ""},
            "maven:3-eclipse-temurin-25",
            ["./mvnw -B verify"],
        ),
        (
            {"pom.xml": "", ".devcontainer/devcontainer.json": {"image": "example/java:17"}},
            "maven:3-eclipse-temurin-17",
            ["mvn -B verify"],
        ),
        (
            {"build.gradle.kts": "jvmToolchain(17)", "gradlew": ""},
            "gradle:jdk17",
            ["./gradlew --no-daemon check"],
        ),
        (
            {"Gemfile": "gem 'rubocop'", CI: workflow("bundle exec rake", "bundle exec rubocop")},
            "ruby:3.4",
            ["bundle exec rubocop", "bundle exec rake"],
        ),
        (
            {"Gemfile": "gem 'rspec'", "spec/a_spec.rb": "", ".ruby-version": "ruby-3.2.2"},
            "ruby:3.2",
            ["bundle exec rspec"],
        ),
        (
            {
                "composer.json": {"require": {"php": "~8.2.0", "phpunit/phpunit": "*"}},
                "phpunit.xml.dist": "",
            },
            "php:8.2",
            ["vendor/bin/phpunit"],
        ),
        (
            {"Shop.sln": "", "src/Shop.csproj": "<TargetFramework>net8.0</TargetFramework> xunit"},
            "mcr.microsoft.com/dotnet/sdk:8.0",
            [
                "dotnet build Shop.sln --no-restore",
                "DOTNET_ROLL_FORWARD=Major dotnet test --no-restore",
            ],
        ),
        (
            {
                "Cargo.toml": "[workspace]",
                "Cargo.lock": "",
                "crates/a/Cargo.toml": "",
                CI: workflow("cargo fmt --check", "cargo +nightly clippy"),
            },
            "rust:1",
            ["cargo fmt --all --check", "cargo test --workspace --locked"],
        ),
        (
            {"build.gradle": "", "gradle/wrapper/gradle-wrapper.properties": "gradle-7.6-bin.zip"},
            "gradle:jdk17",
            ["gradle --no-daemon check"],
        ),
        ({"go.mod": ""}, "golang:1", ["go vet ./...", "go test ./..."]),
    ],
)
def test_each_ecosystem_has_its_image_and_checks(files, image, checks):
    found = detected(files)
    assert (found.image, list(found.checks), found.gaps) == (image, checks, ())


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"build.gradle": "id 'com.android.application'"}, "Android SDK"),
        ({"composer.json": {"require": {"ext-intl": "*"}}}, "intl"),
        ({"A.sln": "", "B.sln": ""}, "several solutions"),
        ({"CMakeLists.txt": "", "vcpkg.json": ""}, "vcpkg"),
        ({"setup.py": "", "Makefile": b"lint:\n\tmypy \xff\0"}, "broken text"),
        ({"pyproject.toml": "[project", "tests/test_a.py": ""}, "pyproject.toml cannot be parsed"),
        ({"package.json": '{"scripts": {"test": "ava"},}'}, "package.json cannot be parsed"),
        ({CI: "on: [push"}, "ci.yml cannot be parsed"),
        (
            {"package.json": {"devDependencies": {"playwright": "1"}, **package(test="ava")}},
            "needs a browser",
        ),
        ({"mix.exs": "", "lib/a.ex": "", "lib/b.ex": ""}, "Elixir: 2 files"),
    ],
)
def test_when_unsure_it_writes_nothing_and_says_why(files, reason):
    found = detected(files)
    assert (found.setup, found.checks) == ((), ())
    assert reason in " ".join(found.gaps)


@pytest.mark.parametrize(
    ("files", "gap"),
    [
        ({**PYTHON, ".python-version": "2.7"}, "names 2.7, but it is checked on 3.8."),
        ({**PYTHON, CI: workflow("pytest", "codespell src")}, "CI also runs codespell."),
        (
            {
                "package.json": package(test="ava && npm run size", size="du", schemas="ajv"),
                CI: workflow("npm test", "npm run size", "npm run schemas"),
            },
            "CI also runs the script `schemas`.",
        ),
    ],
)
def test_it_says_how_its_checks_differ_from_ci(files, gap):
    found = detected(files)
    assert found.checks
    assert [it.endswith(gap) for it in found.gaps] == [True]


def test_packages_for_one_branch_of_a_script_are_left_out():
    cross = "case $target in\n  arm-*) sudo apt-get install gcc-arm-linux-gnueabihf ;;\nesac"
    assert detected({"Cargo.toml": "", CI: workflow(cross, "cargo test")}).ci_packages == ()


def test_clippy_covers_what_it_covers_in_ci():
    found = detected({"Cargo.toml": "", CI: workflow("cargo clippy --all-targets -- -Dwarnings")})
    assert found.checks[0] == "cargo clippy --workspace --all-targets -- -D warnings"


def test_a_stray_package_json_does_not_make_a_node_project():
    found = detected({"CMakeLists.txt": "include(CTest)", "package.json": {"name": "shop"}})
    assert (found.image, found.packages) == ("buildpack-deps:bookworm", ("cmake",))
    assert "npm" not in " ".join(found.setup)
    assert "ctest" in found.checks[0]


def test_projects_in_sub_folders_share_one_image():
    found = detected(
        {
            "backend/requirements.txt": "pytest",
            "front end/package.json": package(test="vitest"),
            "front end/.nvmrc": "22",
            "examples/demo/package.json": package(test="vitest"),
        }
    )
    assert (found.image, found.packages) == ("python:3.15", ("npm",))
    assert any("--prefix ~/.local node@22" in command for command in found.setup)
    assert found.checks == (
        "cd 'front end' && CI=true npm run test",
        "cd backend && PATH=$PWD/.venv/bin:$PATH python -m pytest",
    )


def test_a_module_named_setup_is_no_project():
    found = detected({**PYTHON, "shop/__init__.py": "", "shop/setup.py": ""})
    assert found.projects == ("Python (pip)",)


def test_go_beside_python_fetches_the_toolchain_of_its_go_mod():
    found = detected({**PYTHON, "go.mod": "go 1.26"})
    assert found.packages == ("golang",)
    assert found.setup[-2:] == ("go env -w GOTOOLCHAIN=auto", "go mod download")


def test_a_project_that_the_image_cannot_host_is_named():
    found = detected({"pom.xml": "", "ml/requirements.txt": "pytest"})
    assert found.checks == ("mvn -B verify",)
    assert found.gaps[0].startswith("Python (pip) in ml/: it is not checked")


def test_projects_beyond_the_limit_are_named():
    found = detected({f"service{number}/go.mod": "" for number in range(7)})
    assert found.gaps == ("Go (go) in service6/: only the first 6 projects get checks.",)


def test_only_the_tests_that_need_services_are_left_out():
    found = detected(
        {
            **PYTHON,
            "package.json": package(test="vitest"),
            CI: workflow("pytest", **DATABASE),
            ".github/workflows/web.yml": workflow("npm test", "uv run mypy tests"),
        }
    )
    assert found.checks == ("CI=true npm run test", "PATH=~/.venv/bin:$PATH mypy tests")
    assert "Set `services` and `env`" in " ".join(found.gaps)


def test_tests_stay_if_ci_also_runs_them_without_services():
    jobs = {CI: workflow("pytest", **DATABASE), ".github/workflows/sqlite.yml": workflow("pytest")}
    assert detected(PYTHON | jobs).checks == ("PATH=~/.venv/bin:$PATH python -m pytest",)


def test_testcontainers_cannot_run_in_a_room():
    found = detected({"pom.xml": "<groupId>org.testcontainers</groupId>"})
    assert found.checks == ("mvn -B verify -DskipTests",)
    assert "Docker" in found.gaps[0]


def test_packages_are_those_that_ci_installs_or_takes_from_its_runner():
    for_docs = {"run": "sudo apt-get install -y aspell", "if": "matrix.session == 'docs'"}
    ci = workflow("sudo apt-get update && sudo apt-get install -y libpq-dev", for_docs, "pytest")
    found = detected({**PYTHON, CI: ci, "tests/test_pager.py": 'page("less -R")\nsay("jq")'})
    assert (found.ci_packages, found.packages) == (("libpq-dev",), ("less",))


FILES = f"""pyproject.toml setup.py setup.cfg tox.ini tox.toml noxfile.py Makefile Pipfile uv.lock
    .pre-commit-config.yaml .python-version .tool-versions .nvmrc package.json pnpm-workspace.yaml
    pnpm-lock.yaml composer.json Cargo.toml pom.xml Gemfile A.sln global.json CMakeLists.txt {CI}
    .devcontainer/devcontainer.json"""
ODD = {
    "empty": b"",
    "binary": bytes(range(256)),
    "half of UTF-16": b"\xff\xfe{",
    "unclosed": b"[",
    "deep": b"[" * 5_000,
    "long number": b"9" * 5_000,
    "no such character": rb'"\UFFFFFFFF"',
    "a list": b"[1, null]",
    "other JSON": b'{"scripts": {"test": 1}, "engines": [], "workspaces": 3, "require": 1}',
    "other TOML": b'project = 1\ntool = [1]\n[dependency-groups]\na = [{include-group="a"}]',
    "other YAML": b"on: push\njobs: {a: [1], b: {steps: [x, {run: [1]}]}}\nrepos: [[]]",
    "bad pattern": b"repos: [{hooks: [{id: mypy, files: '('}, {id: ''}]}]",
}


@pytest.mark.parametrize("content", ODD.values(), ids=ODD)
def test_no_content_is_an_error(content):
    everything = dict.fromkeys([*FILES.split(), "shop.py"], content)
    assert "Python (uv)" in detected(everything).projects
