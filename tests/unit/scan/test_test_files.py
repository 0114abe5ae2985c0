import pytest

from bot.scan.test_files import Role, role_of, suites_among

PATHS = {
    Role.TEST: """test_a.py pkg/a_test.py shop/tests.py src/a.test.tsx src/a.spec.js test/a.js
        src/__tests__/a.js packages/a/test/b.mjs e2e/login.ts cypress/e2e/a.cy.ts a_test.go
        tests/cli.rs src/a/tests.rs app/src/test/java/x/ATest.java src/test/scala/ASpec.scala
        app/src/androidTest/kotlin/ATest.kt spec/models/a_spec.rb tests/Unit/ATest.php
        Shop.Tests/Cart.cs Shop.UnitTests/CartTests.cs src/a_unittest.cc tests/a.c test.sh
        Tests/ShopTests/CartTests.swift test/a_test.exs test/a_test.dart cli.bats tests/run.sh
        features/pay.feature t/basic.t docs/test_examples.py""",
    Role.EXPECTED: """src/__snapshots__/a.test.js.snap pkg/testdata/a.golden tests/ui/a.stderr
        tests/expected/a.json tests/fixtures/a.expected.json e2e/a.spec.ts-snapshots/a.png""",
    Role.SUPPORT: """conftest.py tests/__init__.py tests/helpers.py tests/fixtures/a.json
        pkg/testdata/in.txt tests/common/mod.rs test/helpers/db.js spec/spec_helper.rb
        src/__mocks__/fs.js src/setupTests.ts jest.config.js cypress/support/e2e.js pytest.ini
        features/steps/pay.py src/test/resources/a.xml Shop.Tests/Shop.Tests.csproj
        requirements-dev.txt tests/CMakeLists.txt tests/pages/a.md""",
    Role.DOCS: """README.md README README.zh-CN.md src/README.md LICENSE-MIT CHANGES.txt NOTES.md
        docs/a.rst docs/a.txt docs/img/a.png docs/src/a.md docs/templates/a.md specs/login.md""",
    Role.CODE: """src/contest.py latest.js testimonials/a.html django/test/client.py a.txt
        numpy/testing/utils.py api/spec/openapi.yaml spec/openapi.yaml docs/conf.py readme.py
        requirements.txt CMakeLists.txt docs/requirements.txt src/mail.md bot/prompts/qa.md
        src/main/java/x/SpeedTest.java src/main/java/x/test/A.java pod_spec.go app.spec
        src/app/test/page.tsx src/features/support/a.ts src/Contests/A.cs app/fixtures/a.json
        .github/workflows/test.yml src/docs/a.html logo.png src/snapshots/a.py""",
}


@pytest.mark.parametrize("role", PATHS)
def test_a_path_tells_what_a_file_is_for(role):
    assert {it: role_of(it) for it in PATHS[role].split() if role_of(it) is not role} == {}


def test_a_folder_with_a_doubtful_name_is_a_suite_if_it_has_tests_of_its_own():
    suites = suites_among(["shop/test/unit/test_a.py", "numpy/testing/tests/test_utils.py"])
    assert role_of("shop/test/helpers.py", suites) is Role.SUPPORT
    assert role_of("numpy/testing/utils.py", suites) is Role.CODE
