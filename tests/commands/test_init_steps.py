"""What init writes for tiny projects of each kind. PATH holds only git and the stand-ins that a test names."""

import json
import os
import shutil

import pytest

TOOLS = """
    make just task npm npx pnpm yarn bun bunx deno python3 pytest tox nox pre-commit uv poetry ruff black mypy
    go golangci-lint cargo cargo-fmt cargo-clippy shellcheck bats gradle mvn dotnet bundle composer mix swift cmake
"""
CI = ".github/workflows/ci.yml"
PYTEST = "[tool.pytest.ini_options]\n"
CTEST = "ctest --test-dir build --output-on-failure --no-tests=error"
GO_TOOLS = ["autofix = go fmt ./...", "verify = go vet ./..."]
UNCACHED = 'GOFLAGS="$(go env GOFLAGS) -count=1"'
RUFF_HOOKS = "repos:\n- repo: x\n  hooks:\n  - id: ruff\n  - id: ruff-format\n"


def package(fields=None, **scripts):
    return json.dumps({"scripts": scripts, **(fields or {})}, indent=2)


def init(project, files, *args, without=()):
    folder = project.rig / "tools"
    folder.mkdir(exist_ok=True)
    (folder / "git").symlink_to(shutil.which("git"))
    for tool in set(TOOLS.split()) - set(without):
        project.program(tool, "", folder)
    for name, content in files.items():
        project.write(name, content)
    return project.run("init", *args, env={"PATH": str(folder)})


def lines(project, *keys):
    return [line for line in project.read(".wiggumrc").splitlines() if line.startswith(keys)]


def steps(project):
    return lines(project, "autofix", "verify")


def ci(*commands):
    return "jobs:\n  test:\n    steps:\n" + "".join(f"      - run: {command}\n" for command in commands)


WORKSPACE = {"workspaces": ["packages/*"], "devDependencies": {"typescript": "5"}}
STEPS = {
    "the build comes before the tests": (
        {"package.json": package(test="vitest run", build="node bundle.js")},
        ["verify = npm run build", "verify = npm test"],
    ),
    "a build target that CI runs": (
        {"Makefile": "build:\n\tcc a.c\ntest:\n\t./suite\n", CI: ci("make build test")},
        ["verify = make build", "verify = make test"],
    ),
    "a build target that CI does not run": (
        {"Makefile": "build:\n\tcc a.c\ntest:\n\t./suite\n", CI: ci("make build-docs", "make test")},
        ["verify = make test"],
    ),
    "a type check that CI runs under a name of its own": (
        {
            "package.json": package(WORKSPACE, test="jest", **{"gen:types": "./gen", "all:typecheck": "./each tsc"}),
            CI: ci("npm run all:typecheck", "npm test"),
        },
        ["verify = npm run all:typecheck", "verify = npm test"],
    ),
    "tsc as CI runs it": (
        {"package.json": package(WORKSPACE, test="jest"), "tsconfig.json": '"references"', CI: ci("npx tsc -b")},
        ["verify = npx tsc --build", "verify = npm test"],
    ),
    "mypy as CI runs it": (
        {"pyproject.toml": PYTEST, CI: ci("pip install pyright", "python -m mypy --pretty shop")},
        ["verify = mypy shop", "verify = pytest"],
    ),
    "a bare vitest would watch, also when another script calls it": (
        {"package.json": package(test="npm run unit", unit="vitest --coverage")},
        ["verify = CI=true npm test"],
    ),
    "turbo would replay its cache": (
        {"package.json": package(test="turbo run test")},
        ["verify = TURBO_FORCE=true npm test"],
    ),
    "a recipe that turns Go's cache off itself": (
        {"Makefile": "test:\n\tgo test -count=1 ./...\n"},
        ["verify = make test"],
    ),
    "an argument of a recipe is no recipe": (
        {"justfile": "run *words:\n  uv run {{words}}\nlint:\n  just run black . --check\nblack:\n  black .\n"},
        ["verify = just lint"],
    ),
    "a target that only prints does nothing, and one that writes a file does": (
        {"Makefile": 'lint:\n\techo " > None; docker is next" >&2\ntest:\n\techo 1 > /dev/rig\n'},
        ["verify = make test"],
    ),
    "an iOS app": (
        {"App.xcodeproj/project.pbxproj": "", "App.xcodeproj/xcshareddata/xcschemes/A.xcscheme": "<TestableReference"},
        [
            "verify = xcodebuild test -project App.xcodeproj -scheme A -destination "
            "\"id=$(xcrun simctl list devices available | grep -m1 iPhone | grep -oE '[0-9A-F-]{36}')\""
        ],
    ),
    "make targets beat the tools that they run": (
        {"go.mod": "", "Makefile": "GO ?= go\ntest:\n\t$(GO) test ./...\nlint:\n\tgo vet ./...\nfmt:\n\tgofmt -w .\n"},
        ["autofix = make fmt", "verify = make lint", f"verify = {UNCACHED} make test"],
    ),
    "a target that calls the others stands for them": (
        {"Makefile": "check: lint test\nlint:\n\t./lint\ntest:\n\t./suite\n"},
        ["verify = make check"],
    ),
    "a test target that names no known tool": (
        {"pyproject.toml": PYTEST, "Makefile": "test:\n\t./suite\n"},
        ["verify = make test"],
    ),
    "a test target for one of two languages": (
        {"go.mod": "", "package.json": package(test="jest"), "Makefile": "test:\n\tgo test ./...\n"},
        [*GO_TOOLS, f"verify = {UNCACHED} make test", "verify = npm test"],
    ),
    "a variable is no target": ({"Makefile": "test := yes\n.PHONY: lint\n"}, []),
    "an included makefile": (
        {"Makefile": "include mk/*.mk\n", "mk/a.mk": "test:\n\t./suite\n"},
        ["verify = make test"],
    ),
    "just, with a recipe that needs an argument": (
        {"justfile": "test *args:\n  ./suite {{args}}\n\nlint file:\n  ./lint {{file}}\n"},
        ["verify = just test"],
    ),
    "task": (
        {"Taskfile.yml": "tasks:\n  test:\n    desc: Run before a deploy\n    cmds:\n      - ./suite\n"},
        ["verify = task test"],
    ),
    "tox": (
        {"setup.py": "", "tox.ini": "[testenv]\ncommands = pytest\n[testenv:lint]\ncommands = flake8\n"},
        ["verify = tox -e lint", "verify = tox -e py"],
    ),
    "nox": (
        {"setup.py": "", "noxfile.py": "@nox.session(python=['3.9'])\ndef tests(session):\n    session.run('pytest')"},
        ["verify = nox -s tests --force-python python3"],
    ),
    "pre-commit stands for its hooks": (
        {"pyproject.toml": f"[tool.ruff]\n{PYTEST}", ".pre-commit-config.yaml": RUFF_HOOKS},
        ["autofix = pre-commit run --all-files", "verify = pytest"],
    ),
    "a hook that refuses the main branch is skipped": (
        {".pre-commit-config.yaml": "- id: no-commit-to-branch\n"},
        ["autofix = SKIP=no-commit-to-branch pre-commit run --all-files"],
    ),
    "black, with ruff as the linter": (
        {"pyproject.toml": f"[tool.black]\n[tool.ruff]\n[tool.mypy]\n{PYTEST}"},
        ["autofix = ruff check --fix .", "autofix = black .", "verify = mypy .", "verify = pytest"],
    ),
    "ruff as the linter only": (
        {"pyproject.toml": "[tool.ruff.lint]\n# [tool.ruff.format]\n"},
        ["autofix = ruff check --fix .", "verify = pytest"],
    ),
    "ruff as the formatter in CI": (
        {"pyproject.toml": PYTEST, CI: "- run: ruff format --check"},
        ["autofix = ruff format .", "verify = pytest"],
    ),
    "flake8": ({"setup.py": "", ".flake8": "", "requirements.txt": "flake8\n"}, ["verify = flake8", "verify = pytest"]),
    "a tool on PATH is no evidence": ({"setup.py": ""}, ["verify = pytest"]),
    "unittest": (
        {"setup.py": "", "tests/test_a.py": "import unittest"},
        ["verify = python3 -m unittest discover -s tests"],
    ),
    "django": ({"manage.py": "import django"}, ["verify = python3 manage.py test"]),
    "poetry": ({"pyproject.toml": PYTEST, "poetry.lock": 'name = "pytest"'}, ["verify = poetry run pytest"]),
    "uv with no lockfile": (
        {"pyproject.toml": 'dev = ["pytest"]', ".gitignore": "uv.lock", CI: "- run: uv run pytest"},
        ["verify = uv run pytest"],
    ),
    "a uv workspace": (
        {"pyproject.toml": "[tool.uv.workspace]", "uv.lock": 'name = "pytest"', "api/pyproject.toml": PYTEST},
        ["verify = cd api && uv run pytest"],
    ),
    "a test script that lints too": (
        {"package.json": package(test="npm run lint && mocha", lint="eslint . && ./more")},
        ["verify = npm test"],
    ),
    "a watching script gives way": (
        {"package.json": package({"packageManager": "yarn@4.1.0"}, **{"test": "jest --watch", "test:ci": "jest"})},
        ["verify = yarn run test:ci"],
    ),
    "watching that is switched off": ({"package.json": package(test="jest --watchAll=false")}, ["verify = npm test"]),
    "react-scripts": ({"package.json": package(test="react-scripts test")}, ["verify = CI=true npm test"]),
    "bun": ({"package.json": package(test="vitest"), "bun.lock": ""}, ["verify = CI=true bun run test"]),
    "a linter that has no --fix": ({"package.json": package(lint="tsc")}, ["verify = npm run lint"]),
    "an npm workspace": (
        {"package.json": package({"workspaces": ["packages/*"]}), "packages/a/package.json": package(test="jest")},
        ["verify = npm test --workspaces --if-present"],
    ),
    "a pnpm workspace": (
        {"package.json": "{}", "pnpm-workspace.yaml": "packages:", "apps/a/package.json": package(test="jest")},
        ["verify = pnpm --recursive test"],
    ),
    "a workspace of the first yarn": (
        {"package.json": package({"workspaces": ["a"]}), "yarn.lock": "", "a/package.json": package(test="jest")},
        ["verify = cd a && yarn test"],
    ),
    "deno": ({"deno.json": '{"tasks": {"test": "deno test"}}'}, ["verify = deno task test"]),
    "go.work": (
        {"go.work": "use ./a", "a/go.mod": ""},
        ["autofix = cd a && go fmt ./...", "verify = cd a && go vet ./...", "verify = cd a && go test -count=1 ./..."],
    ),
    "a crate": ({"Cargo.toml": "[package]"}, ["verify = cargo test"]),
    "a cargo workspace": (
        {"Cargo.toml": "[workspace]", "rustfmt.toml": "", "crates/a/Cargo.toml": "[package]"},
        ["autofix = cargo fmt --all", "verify = cargo test --workspace"],
    ),
    "bats": ({"test/a.bats": "", "a.sh": ""}, ["verify = bats test/"]),
    "gradle": (
        {"settings.gradle.kts": "", "gradlew": "", "app/build.gradle.kts": ""},
        ["verify = ./gradlew check --rerun-tasks"],
    ),
    "maven": ({"pom.xml": "<modules>", "mvnw": "", "core/pom.xml": ""}, ["verify = ./mvnw -B test"]),
    "maven beside gradle": ({"pom.xml": "", "build.gradle": "", CI: "- run: mvn test"}, ["verify = mvn -B test"]),
    "dotnet": (
        {"{solution} 2.sln": "A.csproj", "tests/A/A.csproj": "xunit"},
        ["verify = dotnet test '{solution} 2.sln'"],
    ),
    "ruby": ({"Gemfile": "gem 'rspec'", "spec/a_spec.rb": ""}, ["verify = bundle exec rspec"]),
    "rake": ({"Gemfile": "", "Rakefile": "Rake::TestTask.new"}, ["verify = bundle exec rake test"]),
    "composer scripts": (
        {"composer.json": package(test=["@lint", "phpunit"], lint="phpcs")},
        ["verify = composer test"],
    ),
    "phpunit": (
        {"composer.json": '{"require-dev": {"phpunit/phpunit": "9"}}', "phpunit.xml.dist": ""},
        ["verify = vendor/bin/phpunit"],
    ),
    "elixir": ({"mix.exs": "", ".formatter.exs": ""}, ["autofix = mix format", "verify = mix test"]),
    "swift, with requirements for its docs": (
        {"Package.swift": ".testTarget(", "requirements.txt": "mkdocs"},
        ["verify = swift test"],
    ),
    "an app with no tests, and requirements for its docs": (
        {"App.xcodeproj/project.pbxproj": "", "requirements.txt": "mkdocs", "hooks.py": ""},
        [],
    ),
    "xcode": (
        {
            "App.xcodeproj/project.pbxproj": "SDKROOT = macosx;",
            "App.xcodeproj/xcshareddata/xcschemes/My App.xcscheme": "<TestableReference",
        },
        ["verify = xcodebuild test -project App.xcodeproj -scheme 'My App' -destination platform=macOS"],
    ),
    "cmake": (
        {"CMakeLists.txt": 'project(a)\noption(A_BUILD_TESTS "" OFF)\nenable_testing()', ".gitignore": "/build/"},
        [f"verify = cmake -S . -B build -DA_BUILD_TESTS=ON && cmake --build build && {CTEST}"],
    ),
    "a backend and a frontend": (
        {"backend/pyproject.toml": PYTEST, "frontend/package.json": package(test="jest", format="prettier -w .")},
        [
            "autofix = cd frontend && npm run format",
            "verify = cd backend && pytest",
            "verify = cd frontend && npm test",
        ],
    ),
    "a target that tests one of two projects": (
        {"Makefile": "test:\n\t$(MAKE) -C api test\n", "api/Cargo.toml": "", "cli/Cargo.toml": ""},
        ["verify = make test", "verify = cd cli && cargo test"],
    ),
    "folders that hold no project of ours": (
        {
            ".gitignore": "scratch\n",
            **{f"{name}/Cargo.toml": "" for name in ("examples/a", "docs", "tests/a", "vendor/a", "scratch", "a\nb")},
        },
        [],
    ),
    "odd folder names": (
        {"-a/Cargo.toml": "", "b [$x]/Cargo.toml": ""},
        ["verify = cd ./-a && cargo test", "verify = cd 'b [$x]' && cargo test"],
    ),
}


@pytest.mark.parametrize(("files", "expected"), STEPS.values(), ids=STEPS)
def test_steps(project, files, expected):
    ran = init(project, files)

    assert ran.code == 0, ran
    assert steps(project) == expected


@pytest.mark.parametrize(
    ("recipe", "reason"),
    [
        ("docker compose run tests", "it needs Docker"),
        ("./scripts/all.sh", "it needs Docker"),
        ("$(MAKE) ship", "it deploys or publishes"),
        ("cargo watch -x test", "it watches for changes"),
        ("git add docs", "it changes git's index or history"),
        ("pip install -e .", "it would point your virtualenv at the run's copy"),
    ],
)
def test_a_target_that_is_unfit_gives_way_to_the_tool(project, recipe, reason):
    makefile = f"test:\n\t{recipe}\nship:\n\tcargo publish\n"

    ran = init(project, {"Cargo.toml": "", "Makefile": makefile, "scripts/all.sh": "docker run x"})

    assert steps(project) == ["verify = cargo test"]
    assert f"Left out 'verify = make test': {reason}." in ran


@pytest.mark.parametrize(
    ("missing", "step", "warns"), [(["tox"], "verify = pytest", False), (["tox", "pytest"], "verify = tox -e py", True)]
)
def test_what_is_installed_comes_first(project, missing, step, warns):
    ran = init(project, {"pyproject.toml": PYTEST, "tox.ini": "[testenv]\ncommands = pytest"}, without=missing)

    assert steps(project) == [step]
    assert ("this project uses tox, which is not on PATH" in ran) == warns


def test_a_preset_looks_at_one_stack_in_one_folder(project):
    init(project, {"go.mod": "", "Cargo.toml": "", "api/go.mod": ""}, "rust")

    assert steps(project) == ["verify = cargo test"]


JEST = package(test="jest")
SETUPS = {
    "npm": ({"package.json": JEST, "package-lock.json": ""}, ["npm ci"]),
    "a lockfile that git ignores": (
        {
            "package.json": package({"dependencies": {}}, test="jest"),
            "package-lock.json": "",
            ".gitignore": "package-lock.json",
        },
        ["npm install --no-package-lock"],
    ),
    "in a folder": ({"ui/package.json": JEST, "ui/yarn.lock": ""}, ["cd ui && yarn install --frozen-lockfile"]),
    "a workspace installs once": (
        {"package.json": JEST, "pnpm-workspace.yaml": "packages:", "pnpm-lock.yaml": "", "a/package.json": JEST},
        ["pnpm install --frozen-lockfile"],
    ),
    "a folder that is there is copied": (
        {"package.json": JEST, "package-lock.json": "", "node_modules/a": ""},
        ['cp -a "$WIGGUM_PROJECT"/node_modules ./node_modules'],
    ),
    "a virtualenv is linked": (
        {"api/pyproject.toml": PYTEST, "api/.venv/pyvenv.cfg": ""},
        ['ln -s "$WIGGUM_PROJECT"/api/.venv ./api/.venv'],
    ),
    "uv never shares one": ({"pyproject.toml": PYTEST, "uv.lock": "", ".venv/pyvenv.cfg": ""}, ["uv sync --frozen"]),
    "bundler": ({"Gemfile": "", ".rspec": "", "spec/a.rb": ""}, ["bundle install"]),
    "composer": ({"composer.json": package(test="phpunit")}, ["composer install"]),
    "mix": ({"mix.exs": ""}, ["mix deps.get"]),
    "cargo needs none": ({"Cargo.toml": ""}, []),
}


@pytest.mark.parametrize(("files", "expected"), SETUPS.values(), ids=SETUPS)
def test_setup(project, files, expected):
    init(project, files)

    assert lines(project, "setup") == [f"setup = {command}" for command in expected]


def test_a_linked_node_modules_is_installed_afresh(project):
    (project / "node_modules").symlink_to(project.home)

    init(project, {"package.json": JEST, "package-lock.json": ""})

    assert lines(project, "setup") == ["setup = npm ci"]


SAVINGS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "Latin-1": lambda text: text.encode("latin-1"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "huge": lambda text: text.encode() + b" " * 11_000_000,
}


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_manifests_as_people_save_them(project, save):
    texts = {
        "Makefile": "lint:\n\t./café\n",
        "Cargo.toml": "[workspace]\n# café\n",
        "package.json": '{\n"author": "café",\n"scripts": {"test": "jest"}\n}\n',
    }

    init(project, {name: save(text) for name, text in texts.items()})

    assert steps(project) == ["verify = make lint", "verify = npm test", "verify = cargo test --workspace"]


@pytest.mark.parametrize("text", ["{", "[]", '{"scripts": 3}', "[" * 100_000], ids=["cut", "list", "number", "deep"])
def test_a_broken_manifest_gets_one_line(project, text):
    assert "package.json cannot be read" in init(project, {"package.json": text}).error
    assert not (project / ".wiggumrc").exists()


def test_a_broken_manifest_below_leaves_out_only_its_project(project):
    os.mkfifo(project / "Makefile")

    ran = init(project, {"Cargo.toml": "", "ui/package.json": "{"})

    assert steps(project) == ["verify = cargo test"]
    assert "Left out ui: ui/package.json cannot be read" in ran


LOCKED_PYTEST = {"pyproject.toml": PYTEST, "uv.lock": 'name = "pytest"'}
LAUNCHERS = {
    "pytest, with no uv": (LOCKED_PYTEST, ["uv"], "pytest"),
    "uv, with neither": (LOCKED_PYTEST, ["uv", "pytest"], "uv run pytest"),
    "npm, with no pnpm": ({"package.json": JEST, "pnpm-lock.yaml": ""}, ["pnpm"], "npm test"),
    "pnpm, for a workspace": ({"package.json": JEST, "pnpm-workspace.yaml": "packages:"}, ["pnpm"], "pnpm test"),
    "yarn, if a script calls it": ({"package.json": package(test="yarn jest"), "yarn.lock": ""}, ["yarn"], "yarn test"),
}


@pytest.mark.parametrize(("files", "missing", "step"), LAUNCHERS.values(), ids=LAUNCHERS)
def test_a_launcher_that_is_missing_gives_way(project, files, missing, step):
    init(project, files, without=missing)

    assert steps(project) == [f"verify = {step}"]
