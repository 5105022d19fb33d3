"""A scripted stand-in for a coding agent. No model is involved: it replays fixed edits to the demo project."""

import os
import sys
from pathlib import Path

CODE = Path("wordcount.py")
CARELESS = "list(Counter(words(text)).most_common(limit))"
CAREFUL = "sorted(count(text).items(), key=lambda pair: (-pair[1], pair[0]))[:limit]"


def edit(old: str, new: str, path: Path = CODE) -> None:
    path.write_text(path.read_text().replace(old, new, 1))


def add(code: str) -> None:
    CODE.write_text(f"{CODE.read_text()}\n\n{code}\n")


def add_test(name: str, call: str, expected: str) -> None:
    Path(f"tests/test_{name}.py").write_text(
        "import unittest\n\nimport wordcount\n\n\nclass Test(unittest.TestCase):\n"
        f"    def test_{name}(self):\n        self.assertEqual(wordcount.{call}, {expected})\n"
    )


def implement(number: str) -> str:
    """Returns the commit's subject."""
    if number == "1":
        edit('"""\n', '"""\n\nimport re\n')
        edit("text.split()", 're.findall(r"\\w+", text.lower())')
        add_test("case", 'words("Yes. YES?")', '["yes", "yes"]')
        return "Ignore case and punctuation"
    if number == "2":
        edit("import re\n", "import re\nfrom collections import Counter\n")
        add("def count(text: str) -> dict[str, int]:\n    return Counter(words(text))")
        add_test("count", 'count("")', "{}")
        return "Count each word"
    if number == "3":
        add(f"def top(text: str, limit: int) -> list[tuple[str, int]]:\n    return {CARELESS}")
        add_test("top", 'top("a b b", 1)', '[("b", 2)]')
        return "Rank the words"
    if number == "4":
        edit("import re\n", "import re\nimport sys\n")
        add('if __name__ == "__main__":\n    for word, times in top(sys.stdin.read(), 10):\n        print(times, word)')
        return "Add a command line"
    Path("README.md").write_text(
        "# wordcount\n\nPrints the ten commonest words:\n\n    python3 wordcount.py < book.txt\n"
    )
    return "Write the README"


def main() -> None:
    sys.stdin.read()
    phase, task = os.environ["WIGGUM_PHASE"], os.environ["WIGGUM_TASK"]
    if phase == "implement":
        print(f"<commit>{implement(task.strip('*')[0])}</commit>")
        edit(f"[ ] {task}", f"[x] {task}", Path(os.environ["WIGGUM_PLAN"]))
    elif phase == "fix":
        edit(CARELESS, CAREFUL)
    elif phase == "summary":
        print("Scripted: five tasks were replayed. The first version of `top` left ties unsorted.")


main()
