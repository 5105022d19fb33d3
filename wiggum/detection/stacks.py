"""The table of the kinds of project: what marks each, which tools it may use, and what shows that it does."""

from __future__ import annotations

from wiggum.detection.evidence import (
    ALWAYS,
    AllOf,
    AnyOf,
    Evidence,
    File,
    HereOrAbove,
    Not,
    Option,
    Text,
    committed,
    ignored,
    in_ci,
)
from wiggum.detection.model import Purpose, Rule, Stack
from wiggum.detection.words import (
    BUN,
    CARGO_WORKSPACE,
    MODERN_YARN,
    NODE_WORKSPACE,
    NPM,
    PNPM,
    SOLUTION,
    UV,
    XCODE_SCHEME,
    YARN,
)

LINT = Purpose.LINT
IMPORTS = Purpose.IMPORTS
FORMAT = Purpose.FORMAT
TYPES = Purpose.TYPES
TEST = Purpose.TEST
BUILD = Purpose.BUILD

_SCRIPT_FILES = """
    Makefile [jJ]ustfile Taskfile.y*ml tox.ini noxfile.py .pre-commit-config.yaml
    script*/*.sh script*/check script*/lint script*/format script*/test
"""


def _run_somewhere(pattern: str) -> Evidence:
    return AnyOf(in_ci(pattern), HereOrAbove(Text(_SCRIPT_FILES, pattern)))


def _run_in_ci(program: str) -> Evidence:
    """It starts a command there, perhaps through a launcher. To be installed or mentioned is not enough."""
    launcher = r"(?:(?:uv|poetry|pdm) run (?:--\S+ )*|python3? -m |npx |pnpm (?:exec )?|yarn |bunx )?"
    return in_ci(rf"(?:^[ \t]*(?:- )?|run: |script: |&& ){launcher}{program}(?= |$)")


# Python

_PYTHON_MANIFESTS = "pyproject.toml setup.py setup.cfg Pipfile tox.ini *requirements*.txt requirements/*.txt"
_PYTHON_TESTS = "test*.py *_test.py */test*.py */*_test.py */tests/test*.py tests/*/test*.py src/*/tests/test*.py"


def _python_dependency(name: str) -> Evidence:
    return Text(_PYTHON_MANIFESTS, rf"(?:^[ \t]*|[\"']){name}(?:[ \t]*[=<>~!\[\"';]|$)")


def _python_settings(tool: str, own_files: str = "") -> Evidence:
    section = Text("pyproject.toml setup.cfg tox.ini", rf"^\[(?:tool[.:])?{tool}[\].]")
    return AnyOf(section, File(own_files))


def _set_up_and_used(tool: str, own_files: str) -> Evidence:
    """The settings of these tools often outlive their use."""
    used = AnyOf(_python_dependency(tool), _run_somewhere(rf"\b{tool}(?![\w\]-])"))
    return AllOf(_python_settings(tool, own_files), used)


_RUFF_CHECK = AnyOf(
    Text("pyproject.toml", r"^\[tool\.ruff(?:\]|\.lint)"),
    File("ruff.toml .ruff.toml"),
    _run_somewhere(r"\bruff[ -]check\b|id: ruff$"),
)
_RUFF_FORMAT_RUN = AnyOf(_run_somewhere(r"\bruff[ -]format\b"), Text("pyproject.toml", r"\bruff format\b"))
_RUFF_FORMAT_SET_UP = Text("pyproject.toml ruff.toml .ruff.toml", r"^\[(?:tool\.ruff\.)?format\]")
_BLACK = AnyOf(_python_settings("black"), _python_dependency("black"), _run_somewhere(r"id: black$|\bblack --check"))
_PYTEST = AnyOf(
    _python_settings("pytest", "pytest.ini conftest.py test*/conftest.py"),
    _python_dependency(r"pytest(?:-[\w-]+)?"),
    Text(_PYTHON_TESTS, r"^(?:import pytest|from pytest|def test_)"),
    AllOf(File(_PYTHON_TESTS), _run_somewhere(r"\bpytest\b")),
)
_DJANGO = Text("manage.py", "django")
_UNITTEST = Text(_PYTHON_TESTS, r"^(?:import|from) unittest\b")
_NO_PYTEST = Not(_PYTEST)
_ONLY_REQUIREMENTS = AllOf(File("requirements.txt"), Not(File("pyproject.toml *.py src/*.py app/*.py */__init__.py")))
_NO_SIGN_OF_A_RUNNER = Not(AnyOf(_PYTEST, _DJANGO, _UNITTEST, _ONLY_REQUIREMENTS))

_PYTHON = Stack(
    "Python",
    "python",
    marker=File("pyproject.toml setup.py requirements.txt Pipfile manage.py"),
    rules=(
        Rule(LINT, "{ruff} check --fix .", _RUFF_CHECK, autofix=True),
        Rule(LINT, "{flake8}", _set_up_and_used("flake8", ".flake8")),
        Rule(IMPORTS, "{isort} .", _set_up_and_used("isort", ".isort.cfg"), autofix=True),
        Rule(FORMAT, "{ruff} format .", AnyOf(_RUFF_FORMAT_RUN, AllOf(_RUFF_FORMAT_SET_UP, Not(_BLACK))), autofix=True),
        Rule(FORMAT, "{black} .", AllOf(_BLACK, Not(_RUFF_FORMAT_RUN)), autofix=True),
        Rule(TYPES, "{mypy} {mypy paths}", AnyOf(_python_settings("mypy", "mypy.ini .mypy.ini"), _run_in_ci("mypy"))),
        Rule(TYPES, "{pyright}", AnyOf(_set_up_and_used("pyright", "pyrightconfig.json"), _run_in_ci("pyright"))),
        Rule(TEST, "{pytest}", _PYTEST),
        Rule(TEST, "{python} manage.py test", AllOf(_DJANGO, _NO_PYTEST)),
        Rule(TEST, "{python} -m unittest {unittest paths}", AllOf(_UNITTEST, _NO_PYTEST)),
        Rule(TEST, "{pytest}", _NO_SIGN_OF_A_RUNNER, needs="pytest", is_guess=True),
    ),
    signs={
        LINT: r"\bruff\b(?![ -]format)|\bflake8\b|\bpylint\b",
        IMPORTS: r"\bisort\b",
        FORMAT: r"\bruff[ -]format|\bblack\b|\byapf\b|\bautopep8\b",
        TYPES: r"\bmypy\b|pyright\b|\bty check",
        TEST: r"\bpy\.?test\b|\bunittest\b|manage\.py test|\b[tn]ox$",
    },
    workspace=Text("pyproject.toml", r"^\[tool\.uv\.workspace\]"),
    # `uv run` would point a shared virtualenv at a fresh checkout's code, so a uv project installs its own.
    dependencies=(Option(".venv", Not(UV)), Option("venv", Not(UV))),
    install=(
        Option("uv sync --frozen", committed("uv.lock")),
        Option("uv sync", UV),
        Option("poetry install", File("poetry.lock")),
        Option("pdm sync", File("pdm.lock")),
        Option("pipenv sync --dev", File("Pipfile.lock")),
    ),
)

# JavaScript


def _node_dependency(name: str) -> Evidence:
    return Text("package.json", rf'"{name}"\s*:\s*"(?:[\^~>=*\d]|latest|catalog:)')


_MEMBERS = "*/package.json apps/*/package.json packages/*/package.json libs/*/package.json"
_MEMBERS_HAVE_TESTS = AllOf(
    NODE_WORKSPACE,
    Text(_MEMBERS, r'"test"\s*:\s*"'),
    Not(Text(_MEMBERS, r'"test"\s*:\s*".*(?:no test specified|watch|docker|react-scripts|\bng test)')),
)
_PRETTIER = _node_dependency("prettier")
_PRETTIER_SET_UP = AnyOf(File(".prettierrc* prettier.config.*"), Text("package.json", r'"prettier"\s*:\s*\{'))
_ESLINT = AllOf(_node_dependency("eslint"), File("eslint.config.* .eslintrc*"))
_BIOME = AllOf(_node_dependency("@biomejs/biome"), File("biome.json biome.jsonc"))
_TYPESCRIPT = AllOf(_node_dependency("typescript"), File("tsconfig.json"))
_PLAIN_TYPESCRIPT = AllOf(
    _TYPESCRIPT,
    Not(Text("tsconfig.json", '"references"')),
    Not(_node_dependency("(?:vue|svelte|astro)")),  # tsc cannot read their components.
    Not(NODE_WORKSPACE),
)


def _node_script(names: str) -> str:
    return rf"\b(?:npm|pnpm|yarn|bun) (?:run )?(?:{names})\b"


_NODE = Stack(
    "Node.js",
    "javascript",
    marker=File("package.json"),
    rules=(
        Rule(LINT, "{npx} eslint --fix .", _ESLINT, autofix=True),
        Rule(LINT, "{npx} biome check --write .", _BIOME, autofix=True),
        Rule(FORMAT, "{npx} prettier --write .", AllOf(_PRETTIER, _PRETTIER_SET_UP), autofix=True),
        Rule(TYPES, "{npx} vue-tsc {tsc mode}", AllOf(_node_dependency("vue-tsc"), _run_in_ci("vue-tsc"))),
        Rule(TYPES, "{npx} tsc {tsc mode}", AnyOf(_PLAIN_TYPESCRIPT, AllOf(_TYPESCRIPT, _run_in_ci("tsc")))),
        Rule(TEST, "npm test --workspaces --if-present", AllOf(_MEMBERS_HAVE_TESTS, NPM)),
        Rule(TEST, "pnpm --recursive test", AllOf(_MEMBERS_HAVE_TESTS, PNPM)),
        Rule(TEST, "yarn workspaces foreach --all run test", AllOf(_MEMBERS_HAVE_TESTS, MODERN_YARN)),
        Rule(TEST, "bun run --filter '*' test", AllOf(_MEMBERS_HAVE_TESTS, BUN)),
        Rule(TEST, "{npx} vitest run", _node_dependency("vitest")),
        Rule(TEST, "{npx} jest", _node_dependency("jest")),
        Rule(TEST, "bun test", Text("*.test.[jt]s */*.test.[jt]s", "bun:test")),
    ),
    signs={
        LINT: rf"\b(?:eslint|oxlint|xo|standard|next lint|biome[ -](?:check|lint|ci))\b|{_node_script('lint')}",
        FORMAT: rf"\b(?:prettier|oxfmt|dprint|biome[ -](?:check|format|ci))\b|{_node_script('format')}",
        TYPES: rf"\b(?:tsc|tsgo|svelte-check|astro check|next build)\b|{_node_script('type-?check')}",
        TEST: rf"\b(?:vitest|jest|mocha|ava|tap|node --test|playwright test)\b(?!\.)|{_node_script('test')}",
        BUILD: _node_script("build"),
    },
    workspace=NODE_WORKSPACE,
    dependencies=(Option("node_modules"),),
    install=(
        Option("pnpm install --frozen-lockfile", AllOf(PNPM, File("pnpm-lock.yaml"))),
        Option("yarn install --immutable", AllOf(MODERN_YARN, File("yarn.lock"))),
        Option("yarn install --frozen-lockfile", AllOf(YARN, File("yarn.lock"))),
        Option("bun install --frozen-lockfile", AllOf(BUN, File("bun.lock bun.lockb"))),
        Option("npm ci", AnyOf(committed("package-lock.json"), File("npm-shrinkwrap.json"))),
        Option("npm install --no-package-lock", AllOf(NPM, Text("package.json", r'[dD]ependencies"|"workspaces"'))),
        Option("{npm} install", Text("package.json", r'[dD]ependencies"')),
    ),
)
_NEXT = _NODE._replace(title="Next.js", marker=File("next.config.js next.config.ts next.config.mjs"))
_ASTRO = _NODE._replace(
    title="Astro",
    marker=File("astro.config.mjs astro.config.ts"),
    rules=(*_NODE.rules, Rule(FORMAT, "{npx} prettier --write .", _PRETTIER, autofix=True)),
)

_DENO_FILES = "deno.json deno.jsonc"
_DENO = Stack(
    "Deno",
    "javascript",
    marker=File(_DENO_FILES),
    rules=(
        Rule(LINT, "deno lint", AnyOf(Text(_DENO_FILES, r'deno lint|"lint"\s*:\s*\{'), in_ci("deno lint"))),
        Rule(FORMAT, "deno fmt", AnyOf(Text(_DENO_FILES, r'deno fmt|"fmt"\s*:\s*\{'), in_ci("deno fmt")), autofix=True),
        Rule(TEST, "deno task test", Text(_DENO_FILES, r'"test"\s*:\s*"(?!.*--watch)')),
        Rule(TEST, "deno test --allow-all", File("*[._]test.[jt]s */*[._]test.[jt]s test.ts")),
    ),
    signs={LINT: "deno lint", FORMAT: "deno fmt", TEST: "deno (?:task )?test"},
    workspace=Text(_DENO_FILES, r'"workspace"\s*:'),
)

# Go, Rust and Bash

_GO = Stack(
    "Go",
    "go",
    marker=File("go.mod"),
    rules=(
        Rule(FORMAT, "go fmt ./...", autofix=True),
        Rule(LINT, "golangci-lint run", HereOrAbove(File(".golangci.*")), needs="golangci-lint"),
        Rule(LINT, "go vet ./..."),
        Rule(TEST, "go test -count=1 ./..."),  # The cache does not see what a test's subprocess reads.
    ),
    signs={
        LINT: r"\bgo[ -]vet\b|golangci-lint|staticcheck",
        FORMAT: r"\bgo[ -]?fmt\b|gofumpt|goimports",
        TEST: r"\bgo test\b|gotestsum|ginkgo",
    },
)

_RUSTFMT = AnyOf(HereOrAbove(File("rustfmt.toml .rustfmt.toml")), _run_somewhere(r"rustfmt|cargo (?:\+\S+ )?fmt"))
_CLIPPY = AnyOf(File("clippy.toml .clippy.toml"), Text("Cargo.toml", r"lints\.clippy"), _run_somewhere("clippy"))
_RUST = Stack(
    "Rust",
    "rust",
    marker=File("Cargo.toml"),
    rules=(
        Rule(FORMAT, "cargo fmt {all}", _RUSTFMT, autofix=True, needs="cargo-fmt"),
        Rule(LINT, "cargo clippy {workspace} --all-targets -- -D warnings", _CLIPPY, needs="cargo-clippy"),
        Rule(TEST, "cargo test {workspace}"),
    ),
    signs={LINT: "clippy", FORMAT: r"rustfmt|cargo (?:\+\S+ )?fmt", TEST: r"cargo (?:\+\S+ )?(?:test|nextest)"},
    workspace=CARGO_WORKSPACE,
)

_SHELLCHECK = AllOf(File("*.sh */*.sh"), AnyOf(File(".shellcheckrc"), _run_somewhere("shellcheck")))
_BASH = Stack(
    "Bash",
    "bash",
    marker=File(".shellcheckrc test/run.sh test/*.bats tests/*.bats"),
    rules=(
        Rule(LINT, "shellcheck -s bash {shell scripts}", _SHELLCHECK, needs="shellcheck"),
        Rule(TEST, "bats test/", File("test/*.bats")),
        Rule(TEST, "bats tests/", File("tests/*.bats")),
        Rule(TEST, "bash test/run.sh", File("test/run.sh")),
    ),
    signs={LINT: "shellcheck", TEST: r"\bbats\b"},
)

# The JVM and .NET

_GRADLE_FILES = "build.gradle build.gradle.kts"
_MAVEN_COMES_FIRST = AllOf(File("pom.xml"), Not(in_ci("gradle")))
_GRADLE = Stack(
    "Gradle",
    "jvm",
    marker=AllOf(File(f"{_GRADLE_FILES} settings.gradle settings.gradle.kts"), Not(_MAVEN_COMES_FIRST)),
    rules=(
        Rule(FORMAT, "{gradle} spotlessApply", Text(_GRADLE_FILES, r"^[ \t]*spotless \{"), autofix=True),
        Rule(TEST, "{gradle} check --rerun-tasks"),
    ),
    signs={FORMAT: "spotless", TEST: r"gradlew? .*\b(?:test|check|build)\b"},
    workspace=ALWAYS,
)

_MAVEN = Stack(
    "Maven",
    "jvm",
    marker=File("pom.xml"),
    rules=(
        Rule(FORMAT, "{mvn} -B spotless:apply", Text("pom.xml", "spotless-maven-plugin"), autofix=True),
        Rule(TEST, "{mvn} -B test"),
    ),
    signs={FORMAT: "spotless", TEST: r"mvnw? .*\b(?:test|verify|package|install)\b"},
    workspace=Text("pom.xml", "<modules>"),
)

_DOTNET_TESTS = Text("*.??proj", r"(?i)Microsoft\.NET\.Test\.Sdk|xunit|nunit|mstest")
_DOTNET = Stack(
    ".NET",
    "dotnet",
    marker=AnyOf(Text("*.sln *.slnx", r"\.(?:cs|fs|vb)proj"), File("*.csproj *.fsproj *.vbproj")),
    rules=(
        Rule(FORMAT, "dotnet format {solution}", _run_somewhere("dotnet format"), autofix=True),
        Rule(TEST, "dotnet test {solution}", AnyOf(SOLUTION, _DOTNET_TESTS)),
        Rule(BUILD, "dotnet build {solution}", Not(AnyOf(SOLUTION, _DOTNET_TESTS))),
    ),
    signs={FORMAT: "dotnet format", TEST: "dotnet test", BUILD: "dotnet build"},
    workspace=SOLUTION,
)

# Ruby, PHP and Elixir


def _gem(name: str) -> Evidence:
    return Text("Gemfile Gemfile.lock *.gemspec", rf"[\"' ]{name}\b")


_RUBY = Stack(
    "Ruby",
    "ruby",
    marker=File("Gemfile"),
    rules=(
        Rule(LINT, "bundle exec standardrb --fix", AllOf(_gem("standard"), File(".standard.yml")), autofix=True),
        Rule(LINT, "bundle exec rubocop -a", AllOf(_gem("rubocop"), File(".rubocop.yml")), autofix=True),
        Rule(TEST, "bundle exec rspec", AllOf(File("spec"), AnyOf(_gem("rspec"), File(".rspec")))),
        Rule(TEST, "bin/rails test", AllOf(File("bin/rails"), File("test"))),
        Rule(TEST, "bundle exec rake spec", Text("Rakefile", r"(?:task|Task\.new)[ (]+[:\"']?spec\b")),
        Rule(TEST, "bundle exec rake test", Text("Rakefile", r"TestTask|task[ (]+[:\"']?test\b")),
    ),
    signs={LINT: "rubocop|standardrb", TEST: r"\brspec\b|\b(?:rake|rails) (?:test|spec)\b"},
    install=(Option("bundle install"),),
)


def _composer_package(name: str) -> Evidence:
    return Text("composer.json", rf'"{name}"\s*:')


_PHP_CS_FIXER = AllOf(_composer_package("friendsofphp/php-cs-fixer"), File(".php-cs-fixer*.php"))
_PHPCS = AllOf(_composer_package("squizlabs/php_codesniffer"), File("phpcs.xml* .phpcs.xml*"))
_PHPSTAN = AllOf(_composer_package(r"[\w-]+/(?:phpstan|larastan)[\w-]*"), File("phpstan*.neon*"))
_PHP = Stack(
    "PHP",
    "php",
    marker=File("composer.json"),
    rules=(
        Rule(FORMAT, "vendor/bin/pint", _composer_package("laravel/pint"), autofix=True),
        Rule(FORMAT, "vendor/bin/php-cs-fixer fix", _PHP_CS_FIXER, autofix=True),
        Rule(LINT, "vendor/bin/phpcs", _PHPCS),
        Rule(TYPES, "vendor/bin/phpstan analyse", _PHPSTAN),
        Rule(TYPES, "vendor/bin/psalm", AllOf(_composer_package("vimeo/psalm"), File("psalm.xml*"))),
        Rule(TEST, "vendor/bin/pest", _composer_package("pestphp/pest")),
        Rule(TEST, "vendor/bin/phpunit", AllOf(_composer_package("phpunit/phpunit"), File("phpunit*.xml*"))),
        Rule(TEST, "vendor/bin/simple-phpunit", _composer_package("symfony/phpunit-bridge")),
        Rule(TEST, "vendor/bin/phpunit tests", AllOf(_composer_package("phpunit/phpunit"), File("tests"))),
    ),
    signs={
        LINT: r"\bphpcs\b",
        FORMAT: r"\bpint\b|php-cs-fixer|phpcbf",
        TYPES: "phpstan|psalm",
        TEST: r"phpunit|\bpest\b|artisan test|composer (?:run )?test",
    },
    dependencies=(Option("vendor", ignored("vendor")),),
    install=(Option("composer install"),),
)

_ELIXIR = Stack(
    "Elixir",
    "elixir",
    marker=File("mix.exs"),
    rules=(
        Rule(FORMAT, "mix format", File(".formatter.exs"), autofix=True),
        Rule(LINT, "mix credo", Text("mix.exs", r"\{:credo,")),
        Rule(TEST, "mix test"),
    ),
    signs={LINT: "mix credo", FORMAT: "mix format", TEST: "mix test"},
    workspace=Text("mix.exs", "apps_path:"),
    dependencies=(Option("deps", ignored("deps")),),
    install=(Option("mix deps.get"),),
)

# Swift and CMake

_SWIFT_TESTS = Text("Package.swift", r"\.testTarget")
_SWIFT = Stack(
    "Swift",
    "swift",
    marker=File("Package.swift *.xcodeproj"),
    rules=(
        Rule(LINT, "swiftlint", File(".swiftlint.yml"), needs="swiftlint"),
        Rule(FORMAT, "swiftformat .", File(".swiftformat"), autofix=True, needs="swiftformat"),
        Rule(FORMAT, "swift format --in-place --recursive .", File(".swift-format"), autofix=True),
        Rule(TEST, "swift test", _SWIFT_TESTS),
        Rule(
            TEST,
            "xcodebuild test {xcode project} -scheme {scheme} -destination {destination}",
            AllOf(XCODE_SCHEME, Not(_SWIFT_TESTS)),
        ),
        Rule(BUILD, "swift build", AllOf(File("Package.swift"), Not(_SWIFT_TESTS))),
    ),
    signs={LINT: "swiftlint", FORMAT: "swift[ -]?format", TEST: r"swift test|xcodebuild.*\btest\b"},
)

_CTEST = Text("CMakeLists.txt test*/CMakeLists.txt", r"(?i)enable_testing|include\s*\(\s*CTest|add_test")
_CMAKE_PROJECT = Text("CMakeLists.txt", r"(?i)^[ \t]*project\s*\(")
_CMAKE = Stack(
    "CMake",
    "cmake",
    # In a Swift package, CMake is a second way to build the same code.
    marker=AllOf(_CMAKE_PROJECT, Not(HereOrAbove(File("Package.swift")))),
    rules=(
        Rule(
            TEST,
            "{configure} && cmake --build {build} && ctest --test-dir {build} --output-on-failure --no-tests=error",
            _CTEST,
        ),
        Rule(BUILD, "{configure} && cmake --build {build}", Not(_CTEST)),
    ),
    signs={TEST: r"\bctest\b|\bcmake\b"},
    workspace=ALWAYS,
    yields_to_any_test=False,
)

STACKS = {  # by the name of the preset, in the order of detection
    "next": _NEXT,
    "astro": _ASTRO,
    "python": _PYTHON,
    "node": _NODE,
    "deno": _DENO,
    "go": _GO,
    "rust": _RUST,
    "gradle": _GRADLE,
    "maven": _MAVEN,
    "dotnet": _DOTNET,
    "ruby": _RUBY,
    "php": _PHP,
    "elixir": _ELIXIR,
    "swift": _SWIFT,
    "cmake": _CMAKE,
    "bash": _BASH,
}
