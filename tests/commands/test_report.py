import json
from html.parser import HTMLParser

PLAN = '- [ ] a <script>alert(1)</script> " onload="x\n  Check: `test -f fixed # <img src=x>`\n- [ ] b two\n'


def test_the_report_tells_each_tasks_story_in_three_forms(project):
    project.setup(PLAN, claude=True, implement="tick; once a && echo x >> .wiggumrc", fix="touch fixed")
    assert "nothing to report" in project.run("report", "plan.md").error
    project.execute()
    report = json.loads(project.ok("report", "plan.md", "--json").out)
    first = report["tasks"][0]
    assert (first["attempts"], first["calls"], first["tokens"], first["cost"]) == (1, 2, 2000, 0.5)
    assert [check["ok"] for check in first["checks"]] == [False, True] and report["cost"] == 1.25
    assert first["commits"][0]["sha"] == project.git("rev-parse", "HEAD~2")
    text = project.ok("report", "plan.md").out
    assert (
        "1 passed, 1 failed" in text and "claude --resume session-4" in text and ".wiggumrc, which is protected" in text
    )

    project.ok("report", "plan.md", "--html", "../page.html")
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.feed(project.read("../page.html"))
    assert not {"script", "img", "onload", "src", "href"} & set(tags) and tags.count("i") > len(report["timeline"])
