import pytest

from tests.support.look_alike import CI, detected, workflow

DEVCONTAINER = ".devcontainer/devcontainer.json"


def sets_up(language, version, **job):
    step = {"uses": f"actions/setup-{language}@v5", "with": {f"{language}-version": version}}
    return workflow(step, **job)


@pytest.mark.parametrize(
    ("bounds", "tag"),
    [
        ("", "3.15"),
        (">=3.9", "3.15"),
        (">=3.9,<3.14", "3.13"),
        (">=3.12.4,<3.13", "3.12"),
        (">=3.10,<3.12", "3.11"),
        ("==3.11.*", "3.11"),
        ("~=3.11.2", "3.11"),
        ("~=3.11", "3.15"),
        (">=2.7, !=3.0.*, !=3.15.*", "3.14"),
        (">=3.16", "3.16"),
        ("<4,>=3.15", "3.15"),
        ("<4,>=3.17", "3.17"),
        ("<3.19,>=3.17", "3.17"),
        ("<3.7", "3.8"),
        ("any", "3.15"),
    ],
)
def test_python_is_3_15_within_the_declared_bounds(bounds, tag):
    pyproject = f'[project]\nrequires-python = "{bounds}"'
    assert detected({"pyproject.toml": pyproject}).image == f"python:{tag}"


@pytest.mark.parametrize(
    ("files", "tag"),
    [
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = ">=3.9,<3.12"'}, "3.11"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "~3.10"'}, "3.10"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"'}, "3.15"),
        ({"Pipfile": '[requires]\npython_version = "3.11"'}, "3.11"),
        ({"setup.py": 'setup(python_requires=">=3.9,<3.14")'}, "3.13"),
        ({".python-version": "# ours\r\n3.13.1\r\n"}, "3.13"),
        ({".python-version": "3.10".encode("utf-16")}, "3.10"),
        ({".python-version": "3.6.15"}, "3.8"),
        ({".tool-versions": "nodejs 20.1.0\npython 3.11.9"}, "3.11"),
        ({"mise.toml": '[tools]\npython = "3.13"'}, "3.13"),
        (
            {
                ".default-version": "3.14",
                CI: workflow(
                    {
                        "uses": "actions/setup-python",
                        "with": {"python-version-file": ".default-version"},
                    }
                ),
            },
            "3.14",
        ),
        ({CI: sets_up("python", "3.10")}, "3.10"),
        ({CI: sets_up("python", "3.17")}, "3.17"),
        ({CI: sets_up("python", "3.16-dev")}, "3.15"),
        ({CI: sets_up("python", "3.16.0-alpha.3")}, "3.15"),
        ({CI: sets_up("python", "3.6")}, "3.15"),
        (
            {
                CI: sets_up(
                    "python", "${{ matrix.py }}", strategy={"matrix": {"py": ["3.14", "3.16-dev"]}}
                )
            },
            "3.14",
        ),
        (
            {
                CI: sets_up(
                    "python",
                    "${{ matrix.py }}",
                    strategy={"matrix": {"py": ["3.9"], "include": [{"py": "3.13"}]}},
                )
            },
            "3.13",
        ),
        (
            {
                CI: sets_up("python", "3.12"),
                ".github/workflows/copilot-setup-steps.yml": sets_up(
                    "python", "3.14", name="copilot-setup-steps"
                ),
            },
            "3.14",
        ),
        ({DEVCONTAINER: '// ours\n{"image": "example/python:1-3.11-bullseye",}'}, "3.11"),
    ],
)
def test_other_files_that_name_a_python(files, tag):
    assert detected({"requirements.txt": "", **files}).image == f"python:{tag}"


@pytest.mark.parametrize(
    ("engines", "files", "tag"),
    [
        (">=10", {}, "26"),
        ("20.x", {}, "20"),
        ("^18.17.0 || ^20.3", {}, "20"),
        (">= 18 < 23", {}, "22"),
        ("18 - 20", {}, "20"),
        ("14.x", {}, "18"),
        ("", {".nvmrc": "lts/iron"}, "20"),
        ("", {".nvmrc": "lts/*"}, "26"),
        ("", {".node-version": "v22.3.0"}, "22"),
        ("", {".nvmrc": "16"}, "18"),
        ("", {".tool-versions": "nodejs 20.11.0"}, "20"),
        ("", {CI: sets_up("node", "22.x")}, "22"),
        (">=20", {CI: sets_up("node", "28")}, "28"),
        ("<31 >=28", {}, "28"),
        ("", {DEVCONTAINER: {"features": {"example/node:1": {"version": "20"}}}}, "20"),
    ],
)
def test_node_is_the_declared_one_unless_its_debian_is_too_old(engines, files, tag):
    assert (
        detected({"package.json": {"engines": {"node": engines}}, **files}).image == f"node:{tag}"
    )


@pytest.mark.parametrize("lines", ["go 1.15", "go 1.21\ntoolchain go1.24.2"])
def test_the_version_in_go_mod_is_only_a_minimum(lines):
    assert detected({"go.mod": f"module shop\n\n{lines}\n"}).image == "golang:1"


def test_bounds_that_name_no_image_tag_give_default_version():
    assert detected({"composer.json": {"require": {"php": "^9"}}}).image == "php:8.4"
