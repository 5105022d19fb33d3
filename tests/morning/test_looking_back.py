"""show, the report of a whole plan or a whole night, and the page."""

import json
import shutil
from html.parser import HTMLParser

from rig.scripts import NOT_BROKEN, PROMISE
from wiggum.runs import journal

HOSTILE = "</pre><script>alert(1)</script><img src=x onerror=y> $title \x1b]0;owned\x07\x1b[2J"
FAIL_THEN_PASS = """
    if once failed; then reply "No header.\\n<review>fail</review>"; else reply "Good now.\\n<review>pass</review>"; fi
"""


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.names = set()
        self.text = ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.names.update([tag, *(name for name, _ in attributes)])

    def handle_data(self, data):
        self.text += data


def in_order(text, *parts):
    position = 0
    for part in parts:
        assert part in text[position:], (part, text)
        position = text.index(part, position)


def test_show_and_the_page_tell_a_tasks_story(project):
    plan = "- [ ] **1.1** Add the parser\n  - Check: `grep header parser`\n- [ ] **1.2** Use it\n"
    implement = 'echo "$WIGGUM_TASK" >> parser; tick; reply "I wrote it by hand."'
    project.setup(
        plan, claude=True, implement=implement, fix='echo header >> parser; reply "Mended."', review=FAIL_THEN_PASS
    )
    project.execute("--review")

    story = project.ok("show", "1.1").out
    project.ok("report", "--html", "../page.html")

    parts = ["Attempt 1", "Bash make", "I wrote it by hand.", "Failed: grep header parser", "Mended.", "No header."]
    parts += ["Review: pass", "Grade: proven", "diff --git a/parser b/parser", "+header"]
    in_order(story, *parts)
    in_order(Page(project.read("../page.html")).text, "Needs you", "Add the parser", *parts, "Use it")
    assert "a/plan.md" not in story
    assert "Use it" not in story
    assert story == project.ok("show", "plan.md", "1").out == project.ok("show", "the parser").out
    assert "name one task" in project.run("show", "plan.md").error
    assert "has no task" in project.run("show", "nonsense").error


def test_show_has_the_diff_of_work_that_did_not_land(project):
    project.setup(2, NOT_BROKEN, "max_validation_retries = 0", implement="work; touch broken")
    project.execute(code=4)
    in_order(project.ok("show", "1").out, "Stalled:", "Attempt 2", "set aside on wiggum/", "+t1 step")
    assert "not started, since the run ended stalled" in project.ok("show", "2").out

    project.execute("--keep-going", code=4)

    in_order(project.ok("show", "1").out, "Attempt 4", "set aside on wiggum/", "+t1 step")


def test_show_has_the_diff_with_no_commits_and_of_a_loop(project):
    project.setup(2, loop=f"echo hello > new.txt; echo 'I greeted.'; {PROMISE}")
    project.execute("--no-commit")
    shown = project.ok("show", "2").out
    assert "+t2 step" in shown
    assert "+t1 step" not in shown

    project.ok("ralph", "Greet")

    in_order(project.ok("show", "1").out, "I greeted.", "+hello")


def test_text_from_a_plan_or_agent_stays_text(project):
    (project.rig / "words").write_text(HOSTILE + "\nStatus: complete\n")
    script = """
        cat "$RIG/words" | tee "<b>$call.txt"
        if [[ $WIGGUM_TASK == a* ]]; then tick; else echo '<blocked>?</blocked>'; fi
    """
    project.setup(f"## Open decisions\n\n{HOSTILE}\n\n- [ ] a {HOSTILE}\n- [ ] b {HOSTILE}\n", implement=script)

    texts = [project.execute(code=4).text, project.git("log", "--format=%B")]
    texts += [
        project.ok(*args).text for args in (["report"], ["show", "1"], ["show", "2"], ["report", "--since", "1h"])
    ]
    project.ok("report", "--html", "../page.html")

    page = Page(project.read("../page.html"))
    assert page.names.isdisjoint({"script", "img", "src", "href", "onerror"})
    assert page.text.count("<script>alert(1)</script><img src=x onerror=y> $title") >= 5
    assert not any("\x1b" in text for text in (*texts, page.text))
    assert not any("\nStatus: complete" in text for text in texts[:1] + texts[2:])


def test_with_no_name_report_and_status_take_the_latest_run_even_after_a_move(project):
    project.setup(1, files={"docs/other.md": "- [ ] o other\n"})
    assert "no run is live or on record here" in project.run("report").error
    project.execute()
    project.ok("execute", "docs/other.md")
    moved = shutil.copytree(project.path, project.base / "moved")

    for folder in (project.path, moved):
        assert project.ok("status", cwd=folder).out.startswith("Plan: docs/other.md\n")
        assert "o other" in project.ok("report", cwd=folder).out


def test_the_report_of_a_worktree_run_goes_by_the_plan_on_its_branch(project):
    project.setup(2)
    project.execute("--worktree")

    tasks = json.loads(project.ok("report", "--json").out)["whole_plan"]["tasks"]

    assert [task["result"] for task in tasks] == ["done", "done"]
    assert "+t2 step" in project.ok("show", "2").out


def test_a_task_that_never_started_names_what_it_waits_for(project):
    project.setup("- [ ] 1.1 a\n- [ ] 1.2 b\n  - Depends on: 1.1\n", implement="echo '<blocked>?</blocked>'")
    project.execute("--keep-going", code=4)

    assert '1.2 b: it depends on "1.1 a"' in project.ok("report").out
    assert '1.2 b (not started: it depends on "1.1 a")' in project.read("plan_summary.md")


def test_since_covers_every_repository(make_project):
    shop = make_project("shop").setup(2, claude=True)
    shop.execute()
    shop.ok("run", "Hello")
    blog = make_project("blog").setup(1, claude=True, implement='reply "<blocked>Which theme?</blocked>"')
    blog.execute("--max-cost", "9", code=4)
    elsewhere = make_project("elsewhere", git=False)

    text = elsewhere.ok("report", "--since", "12h").out
    facts = json.loads(elsewhere.ok("report", "--since", "12h", "--json").out)

    in_order(text, "Needs you:", f"{blog / 'plan.md'}:", "Which theme?", str(shop / "plan.md"), "t2 step", "3 run(s)")
    assert facts["cost"] == 0.25 * (len(shop.calls) + len(blog.calls)) == 1.5
    assert "Nothing has run" in elsewhere.ok("report", "--since", "0").out

    elsewhere.shell(facts["plans"][-1]["needs_you"][0]["command"])

    assert f"cd {blog.path} && wiggum execute plan.md --max-cost 9" in elsewhere.ok("report", "--since", "1d").out


def test_the_total_outlasts_a_journal_that_grew_too_large(project):
    project.setup(2, claude=True)
    project.execute("--max-iterations", "1", code=4)
    with open(project.place().journal, "a") as file:
        file.write(json.dumps({"v": 1, "t": 0, "type": "tool", "text": "x" * journal.MAX_BYTES}) + "\n")

    project.execute()

    whole = json.loads(project.ok("report", "--json").out)["whole_plan"]
    assert project.events()[0]["type"] == "carried"
    assert (whole["runs"], whole["cost"]) == (2, 0.25 * len(project.calls))
    assert [task["result"] for task in whole["tasks"]] == ["done", "done"]
