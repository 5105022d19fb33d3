"""The table of the programs that run a project's own targets, and of the targets that are worth running."""

from __future__ import annotations

from wiggum.detection.model import Purpose, Runner, Target, Variant

# A recipe that matches one of these is not fit to run unattended after every task.
OBSTACLES = {
    "it needs Docker": r"(?<![\w./-])(?:docker|podman)(?:-compose)?\s",
    "it deploys or publishes": (
        r"(?<![\w./-])(?:deploy|publish|kubectl|twine upload|git push|terraform apply)(?![\w./-])"
    ),
    "it would point your virtualenv at the run's copy": r"\bpip3? install\b.* (?:-e|--editable)\b",
    "it changes git's index or history": r"\bgit (?:add|commit|stash|reset|checkout|clean)\b",
    "it needs root": r"\bsudo\s",
    "it watches for changes": (
        r"(?<!no-)\bwatch(?:All|exec)?(?![\w./-]|[= ]false)|\b(?:nodemon|ptw|cypress open)\b"
        r"|\b(?:tsc|vitest|mocha|ava)\b[^&;|\n]* (?:-w|--ui)\b"
    ),
    "it is a placeholder": "no test specified",  # `npm init` writes a test script that says this, and fails.
}
# A recipe that matches one of these gets the variable, with which it neither watches nor trusts a cache.
VARIABLES = {
    "CI=true": r"\b(?:react-scripts|craco) test\b|\bvitest(?![\w./-]| run|.*--(?:run|no-watch|watch[= ]false))",
    'GOFLAGS="$(go env GOFLAGS) -count=1"': r"\b(?:go test|gotestsum)\b(?!.*-count)",
    "TURBO_FORCE=true": r"\bturbo (?!.*--force)",
    "NX_SKIP_NX_CACHE=true": r"\b(?:nx|lerna) (?!.*--skip-nx-cache)",
}
CHANGES_FILES = (
    r"--fix\b|--write\b|--apply\b|fmt.* -w\b|pre-commit run"
    r"|(?<![\w-])(?:black|ruff format|go fmt)\b(?!.*--(?:check|diff))"
)

_TEST = Target(Purpose.TEST, "test tests test:ci test:run test:unit test-unit unit-test unit-tests unittest unit")
_CHECK = Target(Purpose.OTHER, "check")
_LINT = Target(Purpose.LINT, "lint:fix lint-fix fix:lint lint style")
_PLAIN_LINT = Target(Purpose.LINT, "lint")  # It may do more than the target that fixes.
_TYPES = Target(
    Purpose.TYPES,
    "type-check typecheck check-types check:types test:types typing types mypy phpstan",
    if_in_ci=r"(?:.*[:_-])?(?:type[_-]?check|types|tsc|mypy|pyright)(?:[:_-].*)?",
)
_FORMAT = Target(Purpose.FORMAT, "format:fix format:write fix:format format fmt")
_TARGETS = (_TEST, _CHECK, _LINT, _PLAIN_LINT, _TYPES, _FORMAT)
_BUILD_OF_CI = Target(Purpose.BUILD, "", if_in_ci="build|compile")

_INDENTED_LINES = r"(?:\n(?:[ \t].*)?)*"
_UP_TO_NEXT_SECTION = r"(?:\n(?!\[).*)*"

_MAKE = Runner(
    "GNUmakefile Makefile makefile",
    "make {target}",
    (*_TARGETS, _BUILD_OF_CI),
    recipe=r"^(?P<names>\w[\w./ -]*)::?(?!:?=)(?P<body>.*(?:\n(?:(?:[ \t]|ifn?eq|ifn?def|else|endif).*)?)*)",
    calls=r"\A.*|(?i:\bmake\b)[^&;\n]*",
)
_JUST = Runner(
    "justfile Justfile .justfile",
    "just {target}",
    (*_TARGETS, _BUILD_OF_CI),
    # A parameter must be optional: it has a star or a default.
    recipe=rf"""^@?(?P<names>[\w-]+)"""
    r"""(?P<parameters>(?: +(?:\*\$?\w+|[*+$]*\w+ *= *(?:"[^"\n]*"|'[^'\n]*'|\w+)))*) *:(?!=)"""
    rf"(?P<body>.*{_INDENTED_LINES})",
    calls=r"\A.*|\bjust [^&;\n]*",
)
_TASK = Runner(
    "Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml",
    "task {target}",
    (*_TARGETS, _BUILD_OF_CI),
    recipe=r"^(?P<indent> {2}| {4})(?P<names>[\w:-]+):(?P<body>(?: .*)?(?:\n(?:(?P=indent) .*)?)*)",
    calls=r"\btask:? .*|\bdeps:.*(?:\n *- .*)*",
)
_PACKAGE_SCRIPTS = Runner(
    "package.json",
    "{npm} run {target}",
    (*_TARGETS, _BUILD_OF_CI._replace(names="build")),
    calls=r"\b(?:npm|pnpm|yarn|bun|run-[sp]|npm-run-all2?|concurrently)\b[^&;|\n]*",
    language="javascript",
    variants=(
        Variant(r"\bng test(?!.*watch)[^&;|]*\Z", "{command} {--} --watch=false"),
        Variant(
            r"\A(?:eslint|next lint|xo|standard|oxlint)\b(?!.*--fix)[^&;|]*\Z", "{command} {--} --fix", autofix=True
        ),
    ),
    expected=(Purpose.TYPES, Purpose.TEST, Purpose.BUILD, Purpose.LINT),
)
_COMPOSER_SCRIPTS = Runner("composer.json", "composer {target}", _TARGETS, calls=r"@[\w:-]+", language="php")
_TOX = Runner(
    "tox.ini tox.toml setup.cfg pyproject.toml",
    "{tox} -e {target}",
    (Target(Purpose.TEST, "py"), Target(Purpose.LINT, "lint style flake8"), _TYPES, _FORMAT),
    recipe=r"^\[(?:testenv:?|tool\.tox\.env\.|(?:tool\.tox\.)?env_run_base)(?P<names>[\w-]*)\]"
    rf"(?P<body>{_UP_TO_NEXT_SECTION})",
    language="python",
)
_NOX = Runner(
    "noxfile.py",
    "{nox} -s {target}",
    (_TEST, _LINT, _TYPES, _FORMAT),
    recipe=rf"^@(?:nox\.)?session\b(?!.*name=).*(?:\n[ \t)@].*)*\ndef (?P<names>\w+)(?P<body>.*{_INDENTED_LINES})",
    language="python",
    variants=(Variant(r"\b(?:pytest|unittest)\b", "{command} {one python}"),),
)
RUNNERS = (_MAKE, _JUST, _TASK, _PACKAGE_SCRIPTS, _COMPOSER_SCRIPTS, _TOX, _NOX)  # the best first

UNNAMED_TARGET = "py"  # This is how tox is asked to run its plain [testenv] with the Python at hand.
SHORT_FORMS = {"{npm} run test": "{npm test}"}

HOOKS_FILE = ".pre-commit-config.yaml"
HOOKS_COMMAND = "{skipped hooks} {pre-commit} run --all-files"
RUNS_HOOKS = r"\bpre-commit[\"', ]+run\b"
