"""What the common languages call their tests, their tools' settings, and their lists of dependencies."""

from __future__ import annotations

import os
import re

from wiggum.system.patterns import any_of

_TEST_NAMES = any_of(
    """
    test_*.* test-*.* test.* tests.* spec.* *_test.* *_tests.* *-test.* *.test.* *.test-d.ts *.tests.*
    *_spec.* *-spec.* *.spec.* *.cy.* *_unittest.* *_SUITE.erl *.bats *.feature
    *Test.* *Tests.* *TestCase.* *Spec.scala *Spec.groovy *Spec.kt *Spec.hs *Suite.scala
    """
)
_TEST_FOLDERS = re.compile(
    r"""(?:^|/)(?:
        [Tt]ests? | specs? | t | e2e | cypress | __tests__ | __mocks__ | __fixtures__ | __snapshots__
      | fixtures | testdata | test[-_]?(?:data|files|fixtures|utils|helpers) | testFixtures | goldens?
      | (?:unit|integration|functional|acceptance)[-_]?tests? | [\w.]+Tests? | features/step(?:s|_definitions)
    )/""",
    re.VERBOSE,
)
_SNAPSHOTS = any_of("*.snap *.snapshot *.ambr *.golden *.expected *.approved.* expected*.txt")
_SPECIFICATIONS = re.compile(r"(?:^|/)specs?/.*\.(?:md|rst|adoc)$")  # Planning tools keep their documents there.

_RUNNER_SETTINGS = any_of(
    """
    conftest.py sitecustomize.py usercustomize.py /pytest.py /unittest.py pytest.ini .pytest.ini pytest.toml
    .pytest.toml tox.ini tox.toml noxfile.py .coveragerc
    jest.config.* jest.setup.* vitest.config.* vitest.workspace.* vitest.setup.* setupTests.* .mocharc* ava.config.*
    karma.conf.* playwright.config.* cypress.config.* .nycrc* .c8rc* .taprc
    .rspec .simplecov phpunit.xml* nextest.toml *.runsettings junit-platform.properties testng.xml dart_test.yaml
    """
)
_LINT_SETTINGS = any_of(
    """
    ruff.toml .ruff.toml .flake8 .pylintrc pylintrc mypy.ini .mypy.ini pyrightconfig.json .isort.cfg .bandit
    .pre-commit-config.yaml .eslintrc* eslint.config.* .eslintignore .prettierrc* prettier.config.* .prettierignore
    biome.json* .oxlintrc.json .stylelintrc* .markdownlint* .yamllint* .shellcheckrc .golangci.* staticcheck.conf
    clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml .rubocop*.yml phpstan*.neon* psalm.xml phpcs.xml* .credo.exs
    .swiftlint.yml .clang-tidy .clang-format checkstyle*.xml detekt.yml analysis_options.yaml
    """
)
_MANIFESTS = any_of(
    """
    requirements*.txt requirements/*.txt pyproject.toml setup.cfg Pipfile package.json Cargo.toml go.mod Gemfile
    composer.json pom.xml build.gradle build.gradle.kts mix.exs *.csproj
    """
)
_LOCK_FILES = any_of("*.lock *.lockb *-lock.json *-lock.yaml npm-shrinkwrap.json go.sum")
_SOURCE = re.compile(
    r""".*\.(?:
        py | pyi | [cm]?[jt]sx? | vue | svelte | astro | html | s?css | go | rs | zig | [ch] | [ch]pp | cc | mm? | swift
      | java | kts? | scala | groovy | clj | cs | fs | rb | php | p[lm] | lua | exs? | erl | hs | ml | dart | jl | [rR]
      | sh | bash | bats | sql | proto | tf
    )""",
    re.VERBOSE | re.DOTALL,
)
_DOCUMENTS = any_of("*.md *.mdx *.rst *.adoc docs/ README* CHANGE* NEWS* LICEN* AUTHORS*")
_HOUSEKEEPING = any_of(".gitignore .gitattributes .editorconfig .github/ .gitlab-ci.yml")


def is_named_as_a_test(path: str) -> bool:
    return bool(_TEST_NAMES.fullmatch(os.path.basename(path))) and not _DOCUMENTS.fullmatch(os.path.basename(path))


def is_test(path: str) -> bool:
    """Whether it is a test file, a fixture or a snapshot."""
    if _SPECIFICATIONS.search(path) or _HOUSEKEEPING.fullmatch(path):
        return False
    return is_named_as_a_test(path) or bool(_TEST_FOLDERS.search(path) or _SNAPSHOTS.fullmatch(path))


def is_runner_settings(path: str) -> bool:
    return bool(_RUNNER_SETTINGS.fullmatch(path))


def is_lint_settings(path: str) -> bool:
    return bool(_LINT_SETTINGS.fullmatch(path))


def is_manifest(path: str) -> bool:
    return bool(_MANIFESTS.fullmatch(path))


def is_lock_file(path: str) -> bool:
    return bool(_LOCK_FILES.fullmatch(path))


def is_source(path: str) -> bool:
    """Whether it is written in a programming language."""
    return bool(_SOURCE.fullmatch(path))


def is_document(path: str) -> bool:
    return bool(_DOCUMENTS.fullmatch(path))


def is_behaviour(path: str) -> bool:
    """Whether a test could be expected to notice a change to this file of code."""
    return not (is_document(path) or is_manifest(path) or is_lock_file(path) or _HOUSEKEEPING.fullmatch(path))
