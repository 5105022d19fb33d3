"""Tags, as models write them."""

import pytest

from rig.project import ROOT
from wiggum.agents import tags

TAG = "<promise>OK</promise>"


@pytest.mark.parametrize(
    "text",
    [
        "Done.\r\n<Promise> OK </PROMISE>\r\n",
        f"\x1b[32m{TAG}\x1b[0m",
        f"**{TAG}**\n\nGoodbye.",
        f"`{TAG}`",
        f"**`{TAG}`**.",
        f"Status: {TAG}\nGoodbye.",
        f"**Final status:** `{TAG}`",
        f"## Result: {TAG}",
        f"The file is there. {TAG}",
        f"All 12 of 12!**{TAG}**\n\n",
        f"- It works (I ran it). {TAG}",
    ],
)
def test_these_count(text):
    assert tags.parse(text) == {"promise": ["OK"]}


@pytest.mark.parametrize(
    "text",
    [
        f"I will say {TAG}",
        f"I will say {TAG} when it is done.",
        f"{TAG} is what I would say",
        f"`{TAG}` is what I would say",
        f"It is done. {TAG} is what I would say.",
        f"It is done. {TAG}\nOr so I thought.",
        f"The prompt told me to end with: {TAG}",
        f"Not yet: {TAG}",
        f"When done: {TAG}",
        f"Withheld: {TAG}",
        f"TODO: {TAG}",
        f"Afterwards: {TAG}",
        f"Use a tag, e.g. {TAG}",
        f"so\u2028{TAG}",
        f"    {TAG}",
        f'"{TAG}"',
        f"> It is done. {TAG}",
        f"1. {TAG}",
        f"```\nIt is done. {TAG}",
        f"~~~\n```\n{TAG}\n~~~",
    ],
)
def test_these_are_near_misses(text):
    assert tags.parse(text) == {}
    assert tags.near_misses(text, ["promise", "wait"]) == ["promise"]


@pytest.mark.parametrize(
    ("text", "said", "words"),
    [
        ("Stuck.\n<Blocked>Which one?\nA or B</blocked>", {"blocked": ["Which one?\nA or B"]}, "Stuck."),
        ("Stuck.\nCannot go on: <blocked>No key</blocked>", {"blocked": ["No key"]}, "Stuck."),
        ("Wrong.\nNot approved: <review>fail</review>", {"review": ["fail"]}, "Wrong."),
        ("Done. <caveat>Slow.</caveat>\n<commit>Add</commit>", {"caveat": ["Slow."], "commit": ["Add"]}, "Done."),
        ("<caveat>Slow.</caveat> <commit>Add</commit>\nDone.", {"caveat": ["Slow."], "commit": ["Add"]}, "Done."),
        ("A.\nCommit: `<commit>Read <commit> tags</commit>`\nB.", {"commit": ["Read <commit> tags"]}, "A.\nB."),
        ("<commit>x</commit> is wrong\n<commit>y</commit>", {"commit": ["y"]}, "<commit>x</commit> is wrong"),
    ],
)
def test_tags_are_taken_out_of_the_agents_words(text, said, words):
    assert tags.parse(text) == said
    assert tags.without_tags(text) == words


def test_an_agent_that_echoes_a_prompt_says_nothing():
    for path in (ROOT / "wiggum" / "prompts").iterdir():
        assert tags.parse(path.read_text()) == {}, path


def test_a_verdict_after_a_label_passes_the_task(project):
    project.setup(1, review="echo 'Verdict: <review>pass</review>'")

    project.execute("--review")

    assert project.phases.count("review") == 2  # one for the task, and one to try the work in use


def test_a_reviewer_who_nearly_gave_a_verdict_is_told_how(project):
    review = """
        if once first; then echo 'I give it a <review>pass</review>, all told.'; else echo '<review>pass</review>'; fi
    """
    project.setup(1, review=review)

    project.execute("--review")

    first, second, _ = project.prompts("review")
    assert "all told" in second.removeprefix(first)
    assert "To give it, put exactly" in second.removeprefix(first)


def test_a_task_that_was_nearly_blocked_gets_a_hint(project):
    project.setup(1, implement="echo 'I am <blocked>no key</blocked> for now.'")

    project.execute(code=4)

    first, second = project.prompts("implement")
    assert "did not count" not in first
    assert "Its blocked tag did not count. To give it, put exactly <blocked>reason</blocked>" in second


@pytest.mark.parametrize("reply", ["so <promise>COMPLETE</promise> it is", "<promise>COMPLETE", "**COMPLETE**"])
def test_a_loop_that_nearly_promised_gets_a_hint(project, reply):
    project.setup(None, loop=f"echo '{reply}'")

    assert project.run("ralph", "Work.", "--max-iterations", "2").code == 4

    first, second = project.prompts("loop")
    assert "To give it" not in first
    assert "To give it, put exactly <promise>COMPLETE</promise>" in second


@pytest.mark.parametrize("answer", ["It is done. <promise>DONE</promise>", "Status: <promise>DONE</promise>\n"])
def test_a_tag_still_counts_when_another_message_follows(answer):
    text = tags.as_one([answer, "Notes saved."])

    assert tags.parse(text) == {"promise": ["DONE"]}
    assert text.endswith("Notes saved.")
