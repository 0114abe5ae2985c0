import pytest

from tests.support.look_alike import CI, detected, package, workflow


def scripts_of(found):
    return [check.rpartition(" run ")[2] for check in found.checks]


@pytest.mark.parametrize(
    ("files", "pinned", "tool", "install"),
    [
        ({"pnpm-lock.yaml": ""}, "", "pnpm@10", "pnpm install --frozen-lockfile"),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "", "pnpm@8", "--frozen-lockfile"),
        ({"package-lock.json": ""}, "pnpm@9.1.0+sha512.abc", "pnpm@9.1.0", "pnpm install"),
        ({"yarn.lock": ""}, "", "yarn@1", "yarn install --frozen-lockfile"),
        ({"yarn.lock": ""}, "yarn@4.5.0", "@yarnpkg/cli-dist@4.5.0", "yarn install --immutable"),
        (
            {"yarn.lock": "__metadata:", ".yarnrc.yml": "yarnPath: y.cjs"},
            "",
            "yarn@1",
            "--immutable",
        ),
        ({"bun.lock": ""}, "", "bun@1", "bun install --frozen-lockfile"),
    ],
)
def test_the_manager_is_installed_once_by_its_pin_or_its_lock_file(files, pinned, tool, install):
    manifest = {"packageManager": pinned, **package(test="vitest")}
    first, second = detected({"package.json": manifest, **files}).setup
    assert first.startswith("test -x ~/.local/bin/")
    assert first.endswith(f"--prefix ~/.local {tool}")
    assert second.endswith(install)


def test_npm_ci_does_not_wipe_what_is_installed():
    [setup] = detected({"package.json": package(test="tap"), "package-lock.json": ""}).setup
    assert setup.startswith("if test -d node_modules; then npm install --no-save ")
    assert "; else npm ci " in setup


@pytest.mark.parametrize("types", ["typecheck", "types:check", "type-check", "check-types"])
def test_type_and_format_checks_are_known_by_their_usual_names(types):
    scripts = {
        "test": "jest",
        types: "tsc",
        "format": "prettier -w .",
        "format:check": "prettier -c .",
    }
    found = detected({"package.json": package(**scripts)})
    assert (scripts_of(found), found.gaps) == (["format:check", types, "test"], ())


def test_the_scripts_that_ci_runs_come_before_the_usual_ones():
    scripts = {"test": "a", "test:spec": "b", "test:types": "tsc", "lint": "c", "test:e2e": "d"}
    ci = workflow("npm run test:types", "npm run test:spec && npm run test:e2e")
    assert scripts_of(detected({"package.json": package(**scripts), CI: ci})) == [
        "test:types",
        "test:spec",
    ]


@pytest.mark.parametrize(
    ("scripts", "reason"),
    [
        ({"lint": "biome check --write"}, "rewrites files"),
        ({"lint": "npm run js", "js": "eslint --fix ."}, "rewrites files"),
        ({"lint": "run-p lint:*", "lint:js": "eslint --fix ."}, "rewrites files"),
        ({"test": "playwright test"}, "needs a browser"),
        ({"test": "jest --watchAll"}, "never ends"),
        ({"test": "jest", "pretest": "docker compose up -d"}, "needs Docker"),
    ],
)
def test_a_script_that_cannot_be_a_check_is_left_out_and_named(scripts, reason):
    found = detected({"package.json": package(build="tsc", **scripts)})
    assert scripts_of(found) == ["build"]
    assert reason in found.gaps[0]


def test_the_scripts_around_one_are_skipped_where_ci_skips_them():
    scripts = package(test="tap", posttest="compare-with-origin")
    found = detected({"package.json": scripts, CI: workflow("npm test --ignore-scripts")})
    assert scripts_of(found) == ["test --ignore-scripts"]


def test_the_test_script_of_npm_init_is_no_check():
    scripts = package(lint="eslint .", test='echo "Error: no test specified" && exit 1')
    found = detected({"package.json": scripts})
    assert found.checks == ("CI=true npm run lint",)
    assert found.gaps == ("Node (npm): no tests were found.",)


def test_a_workspace_is_installed_once_and_its_members_supply_what_the_root_lacks():
    root = {"workspaces": ["packages/*"], **package(lint="npm run lint --workspaces")}
    found = detected(
        {"package.json": root, "packages/web/package.json": package(lint="xo --fix", test="ava")}
    )
    assert (found.projects, len(found.setup)) == (("Node (npm)",), 1)
    assert found.checks == ("cd packages/web && CI=true npm run test",)
    assert "`lint` is left out" in found.gaps[0]


@pytest.mark.parametrize("driver", ["@vitest/browser-playwright", "puppeteer"])
def test_tests_that_drive_a_browser_are_left_out(driver):
    found = detected({"package.json": {"devDependencies": {driver: "1"}, **package(test="vitest")}})
    assert (found.checks, found.setup) == ((), ())
    assert "needs a browser" in found.gaps[0]
