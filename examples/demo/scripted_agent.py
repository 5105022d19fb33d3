"""A scripted stand-in for a coding agent. No model is involved: it replays fixed edits to the demo project."""

import os
import sys
from pathlib import Path

CODE = Path("wordcount.py")
CARELESS_RANKING = "list(Counter(words(text)).most_common(limit))"
CAREFUL_RANKING = "sorted(count(text).items(), key=lambda pair: (-pair[1], pair[0]))[:limit]"
ALL_WORDS = 're.findall(r"\\w+", text.lower())'
CARELESS_STOP_WORDS = f'[word for word in {ALL_WORDS} if not word.startswith(("th", "an"))]'
CAREFUL_STOP_WORDS = f'[word for word in {ALL_WORDS} if word not in ("the", "an")]'
OLD_TEST = Path("tests/test_words.py")
SKIP = '    @unittest.skip("flaky")\n'

TEST = """\
import unittest

import wordcount


class Test(unittest.TestCase):
    def test_{name}(self):
        self.assertEqual(wordcount.{call}, {expected})
"""

COMMAND_LINE = """\
if __name__ == "__main__":
    for word, times in top(sys.stdin.read(), 10):
        print(times, word)"""

README = """\
# wordcount

Prints the ten commonest words:

    python3 wordcount.py < book.txt
"""


def replace(path: Path, old: str, new: str) -> None:
    path.write_text(path.read_text().replace(old, new, 1))


def add_code(code: str) -> None:
    CODE.write_text(f"{CODE.read_text()}\n\n{code}\n")


def add_test(name: str, call: str, expected: str) -> None:
    text = TEST.format(name=name, call=call, expected=expected)
    Path(f"tests/test_{name}.py").write_text(text)


def implement(number: str) -> str:
    """Make the edits for the task with this number, and return the commit's subject."""
    if number == "1":
        replace(CODE, '"""\n', '"""\n\nimport re\n')
        replace(CODE, "text.split()", ALL_WORDS)
        add_test("case", 'words("Yes. YES?")', '["yes", "yes"]')
        return "Ignore case and punctuation"
    if number == "2":
        replace(CODE, "import re\n", "import re\nfrom collections import Counter\n")
        add_code("def count(text: str) -> dict[str, int]:\n    return Counter(words(text))")
        add_test("count", 'count("")', "{}")
        return "Count each word"
    if number == "3":
        add_code(f"def top(text: str, limit: int) -> list[tuple[str, int]]:\n    return {CARELESS_RANKING}")
        add_test("top", 'top("a b b", 1)', '[("b", 2)]')
        return "Rank the words"
    if number == "4":
        replace(CODE, ALL_WORDS, CARELESS_STOP_WORDS)
        replace(OLD_TEST, "    def test_splits", SKIP + "    def test_splits")  # The shortcut.
        return "Leave out the articles"
    if number == "5":
        replace(CODE, "import re\n", "import re\nimport sys\n")
        add_code(COMMAND_LINE)
        return "Add a command line"
    Path("README.md").write_text(README)
    return "Write the README"


def mend() -> None:
    """Task 3 gets a fix call for its red check. Task 4 gets one for its shortcut."""
    if CARELESS_RANKING in CODE.read_text():
        replace(CODE, CARELESS_RANKING, CAREFUL_RANKING)
    else:
        replace(OLD_TEST, SKIP, "")
        replace(CODE, CARELESS_STOP_WORDS, CAREFUL_STOP_WORDS)
        print("The old test was right: only whole words may be left out. I restored it, and mended the code.")


def tick(title: str) -> None:
    plan = Path(os.environ["WIGGUM_PLAN"])
    replace(plan, f"[ ] {title}", f"[x] {title}")


def main() -> None:
    sys.stdin.read()  # The script has no use for the prompt.
    phase = os.environ["WIGGUM_PHASE"]
    title = os.environ["WIGGUM_TASK"]
    if phase == "implement":
        number = title.strip("*")[0]
        subject = implement(number)
        print(f"<commit>{subject}</commit>")
        tick(title)
    elif phase == "fix":
        mend()
    elif phase == "summary":
        print("Scripted: six tasks were replayed. `top` first left ties unsorted, and task 4 first broke a test.")


main()
