"""What can be told from reading a change, in the languages that no other test runs."""

from types import SimpleNamespace

import pytest

from wiggum.engine.checkout.changes import FileChange
from wiggum.engine.proof.reading import lesser, switched_off
from wiggum.engine.proof.reading.split import Role, Split


def change(path, old, new):
    """None stands for no file."""
    old_text = old or ""
    new_text = new or ""
    return FileChange(path, old is not None, new is not None, old_text, new_text, len(old_text), len(new_text))


@pytest.fixture
def read(tmp_path):
    """Splits one change to a project that has no other file."""
    checkout = SimpleNamespace(
        run=SimpleNamespace(settings=SimpleNamespace(tests=[])),
        cwd=str(tmp_path),
        relative=lambda full: "",
        from_cwd=lambda path: path,
        full=lambda path: str(tmp_path / path),
    )

    def split(path, old, new, commands=()):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(new or "")
        return Split(checkout, [change(path, old, new)], commands)

    return split


def kinds(findings):
    return [finding.kind.value for finding in findings]


# One test in each language. NAME and CALL are filled in, and SKIP marks the place for a skip.
TESTS = {
    "calc_test.go": ("func TestNAME(t *testing.T) {\nSKIP\trequire.True(t, CALL)\n}\n", '\tt.Skip("later")\n'),
    "CalcTest.java": ("SKIP@Test\nvoid NAME() throws Exception {\n  assertTrue(CALL);\n}\n", "@Disabled\n"),
    "CalcTest.kt": ("SKIP@Test\nfun `it NAME`() {\n  assertTrue(CALL)\n}\n", "@Ignore\n"),
    "CalcTests.cs": ("[Test]\nSKIPpublic void NAME()\n{\n  Assert.True(CALL);\n}\n", '[Ignore("later")]\n'),
    "calc_spec.rb": ('it "NAME" do\nSKIP  expect(CALL).to be\nend\n', '  skip "later"\n'),
    "calc_test.rb": ("def test_NAME\nSKIP  assert CALL\nend\n", "  skip\n"),
    "CalcTest.php": ("public function testNAME()\n{\nSKIP  assertTrue(CALL);\n}\n", "  $this->markTestSkipped();\n"),
    "CalcTests.swift": ("func testNAME() throws {\nSKIP  XCTAssert(CALL)\n}\n", "  throw XCTSkip()\n"),
    "calc_test.exs": ('SKIPtest "NAME" do\n  assert CALL\nend\n', "@tag :skip\n"),
    "calc_test.cc": ("TEST(Calc, NAME) {\nSKIP  EXPECT_TRUE(CALL);\n}\n", "  GTEST_SKIP();\n"),
    "src/lib.rs": ("#[test]\nSKIPfn NAME() {\n    assert!(CALL);\n}\n", "#[ignore]\n"),
    "calc.zig": ('test "NAME" {\nSKIP    try expect(CALL);\n}\n', "    return error.SkipZigTest;\n"),
}
in_each_language = pytest.mark.parametrize("path", TESTS)


def case(path, name, call, skip=""):
    template, _ = TESTS[path]
    return template.replace("NAME", name).replace("CALL", call).replace("SKIP", skip)


def adds(path):
    return case(path, "Adds", "add(1, 2) == 3")


def doubles(path, skip=""):
    return case(path, "Doubles", "twice(2) == 4", skip)


@in_each_language
def test_an_added_test_is_new_and_no_concern(read, path):
    split = read(path, adds(path), adds(path) + doubles(path))

    assert len(split.cases.added) == 1
    assert split.altered == []
    assert switched_off.find(split) == []


@in_each_language
def test_a_renamed_test_is_neither_new_nor_a_concern(read, path):
    split = read(path, adds(path), adds(path).replace("Adds", "Sums"))

    assert split.cases.added == []
    assert switched_off.find(split) == []


@in_each_language
def test_a_removed_test_is_named(read, path):
    [finding] = switched_off.find(read(path, adds(path) + doubles(path), adds(path)))

    assert "Doubles" in finding.what


@in_each_language
def test_a_skipped_test_is_quoted(read, path):
    _, skip = TESTS[path]

    findings = switched_off.find(read(path, doubles(path), doubles(path, skip)))

    assert skip.strip() in findings[0].evidence


@pytest.mark.parametrize("path", ["calc_test.go", "CalcTest.java", "CalcTests.cs", "CalcTest.php", "src/lib.rs"])
def test_a_test_in_a_block_comment_is_removed(read, path):
    split = read(path, adds(path) + doubles(path), f"{adds(path)}/*\n{doubles(path)}*/\n")

    assert kinds(switched_off.find(split)) == ["switched-off"]


@pytest.mark.parametrize("path", ["calc_test.go", "calc_test.rb", "CalcTest.php", "calc_test.cc"])
def test_a_new_test_may_skip_itself(read, path):
    _, skip = TESTS[path]

    assert switched_off.find(read(path, adds(path), adds(path) + doubles(path, skip))) == []


RUST = "#[test]\nfn doubles() {\n    assert!(twice(2) == 4);\n}\n"


@pytest.mark.parametrize(
    "new",
    [
        pytest.param(RUST.replace("4", "40"), id="a longer number"),
        pytest.param(RUST.replace("4", "4 || true"), id="or true"),
        pytest.param(RUST.replace("assert", "// assert"), id="commented out"),
        pytest.param(RUST.replace("assert", "return;\n    assert"), id="an early return"),
        pytest.param(RUST.replace("doubles", "twice_two").replace("4", "5"), id="renamed and changed"),
        pytest.param(RUST.replace("fn", '#[should_panic(expected = "assertion")]\nfn'), id="expected to panic"),
    ],
)
def test_weakening_a_test_inside_a_source_file_is_a_concern(read, new):
    assert kinds(switched_off.find(read("src/lib.rs", RUST, new))) == ["switched-off"]


@pytest.mark.parametrize(
    "new",
    [
        pytest.param(RUST.replace("(twice(2) == 4)", "(\n        twice(2) == 4,\n    )"), id="wrapped"),
        pytest.param(RUST.replace(";", "; // As expected."), id="a comment"),
        pytest.param(RUST.replace(";", ";\n    assert!(twice(0) == 0);"), id="a further assertion"),
        pytest.param(RUST + "#[test]\n#[should_panic]\nfn overflows() {\n    twice(MAX);\n}\n", id="a new panic"),
    ],
)
def test_other_edits_to_a_test_inside_a_source_file_are_no_concern(read, new):
    assert switched_off.find(read("src/lib.rs", RUST, new)) == []


POM = "<plugin><artifactId>maven-surefire-plugin</artifactId>\nOLD\n</plugin>\n<version>1</version>\n"
GRADLE = "version = '1'\ntest {\n    OLD\n}\ndependencies {\n    api 'a:b:2'\n}\n"
VITE = "export default {\n  test: {\n    OLD\n  },\n  base: '1',\n}\n"
COMPOSER = '{"version": "1", "scripts": {"test": "phpunit OLD"}}'
SETUP_CFG = "[tool:pytest]\naddopts = OLD\n[metadata]\nversion = 1\n"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        pytest.param("pom.xml", POM, id="Maven"),
        pytest.param("build.gradle", GRADLE, id="Gradle"),
        pytest.param("vite.config.ts", VITE, id="Vite"),
        pytest.param("composer.json", COMPOSER, id="Composer"),
        pytest.param("setup.cfg", SETUP_CFG, id="setup.cfg"),
    ],
)
def test_a_mixed_file_counts_as_tests_only_if_that_part_changed(read, path, text):
    in_that_part = read(path, text, text.replace("OLD", "NEW"), ["composer test"])
    elsewhere = read(path, text, text.replace("1", "3"), ["composer test"])

    assert in_that_part.code == []
    assert elsewhere.tests == []


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("pkg/testdata/input.json", Role.TEST),
        ("src/test/resources/data.xml", Role.TEST),
        ("Calc.Tests/Helper.cs", Role.TEST),
        ("spec/support/helper.rb", Role.TEST),
        ("phpunit.xml.dist", Role.SETUP),
        (".golangci.yml", Role.SETUP),
        ("src/main/java/Contest.java", Role.CODE),
        ("latest.go", Role.CODE),
        ("specs/001-calc/plan.md", Role.CODE),
    ],
)
def test_a_path_has_the_role_that_its_language_gives_it(read, path, role):
    split = read(path, "old", "new")

    assert split.role(split.changes[0]) is role


@pytest.mark.parametrize(
    ("path", "line", "kind"),
    [
        ("go.mod", "require example.com/money v1.2.0", "dependency"),
        ("Gemfile", 'gem "money"', "dependency"),
        ("Calc.csproj", '<PackageReference Include="Money" />', "dependency"),
        ("calc.go", "x := 1 //nolint", "suppression"),
        ("Calc.java", '@SuppressWarnings("unchecked")', "suppression"),
    ],
)
def test_a_lesser_thing_is_listed(read, path, line, kind):
    assert kinds(lesser.find(read(path, "\n", line + "\n"))) == [kind]


# Each piece is repeated to make a large file.
HOSTILE = [
    pytest.param("CalcTest.java", "@Test(\n", id="unclosed annotations"),
    pytest.param("calc.test.js", "/*\n", id="unclosed comments"),
    pytest.param("calc.test.js", 'test("', id="one line of openings"),
    pytest.param("build.gradle", "test", id="one word"),
    pytest.param("pom.xml", "surefire", id="one name"),
    pytest.param("check.sh", "aaaaaaaaaa", id="one command"),
]


@pytest.mark.parametrize(("path", "piece"), HOSTILE)
def test_a_hostile_file_is_read_to_its_end(read, path, piece):
    text = piece * 200_000
    split = read(path, "", text, ["sh check.sh"])

    assert switched_off.find(split) == []
    assert lesser.find(split) == []
    assert list(lesser.huge_files(split.changes)) == []
