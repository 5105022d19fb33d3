import json
from html.parser import HTMLParser

# The first task's text would run as code in a page that failed to escape it.
PLAN = """\
- [ ] a <script>alert(1)</script> " onload="x
  Check: `test -f fixed # <img src=x>`
- [ ] b two
"""
TICK_AND_MEDDLE_ONCE = """
    tick
    if once first; then
        echo x >> .wiggumrc
    fi
"""


class Markup(HTMLParser):
    """The names of a page's tags and attributes."""

    def __init__(self, page):
        super().__init__()
        self.names = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.names.append(tag)
        self.names.extend(name for name, _ in attributes)


def test_the_report_tells_each_tasks_story_in_three_forms(project):
    project.setup(PLAN, claude=True, implement=TICK_AND_MEDDLE_ONCE, fix="touch fixed")
    assert "nothing to report" in project.run("report", "plan.md").error
    project.held("execute", "plan.md")

    report = json.loads(project.ok("report", "plan.md", "--json").out)
    assert report["cost"] == 1
    first = report["tasks"][0]
    assert first["attempts"] == 1
    assert first["calls"] == 2
    assert first["tokens"] == 2000
    assert first["cost"] == 0.5
    assert [check["ok"] for check in first["checks"]] == [False, True]
    assert first["commits"][0]["sha"] == project.git("rev-parse", "HEAD~2")

    text = project.ok("report", "plan.md").out
    assert "1 passed, 1 failed" in text
    assert "claude --resume session-4" in text
    assert ".wiggumrc, which is protected" in text

    project.ok("report", "plan.md", "--html", "../page.html")
    markup = Markup(project.read("../page.html"))
    for name in ("script", "img", "onload", "src", "href"):
        assert name not in markup.names
    assert markup.names.count("i") > len(report["timeline"])  # The page draws each span as an <i>.
