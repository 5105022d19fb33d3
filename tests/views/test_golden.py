"""All that wiggum prints and writes of a few whole runs, word for word.

After a change that is meant, run this file with WIGGUM_RECORD=1, and read the diff of tests/samples/golden.
"""

import os
import re

from rig.project import ROOT

GOLDEN = ROOT / "tests/samples/golden"
VARYING = (
    (r"\d{8}-\d{6}-[0-9a-f]{6}", "RUN"),
    (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?(\.\d+)?(Z|[+-]\d\d:?\d\d)?", "TIME"),
    (r"\b\d\d:\d\d(:\d\d)?\b", "TIME"),
    (r'"(start|started|seconds|idle_seconds|agent|checks|waiting|other)": [\d.e-]+', r'"\1": N'),
    (r"\b(\d+m ?)?\d+(\.\d+)?m?s\b", "SPAN"),
    (r"SPAN +", "SPAN "),
    (r"\b[0-9a-f]{40}\b|\b[0-9a-f]{12}\b|\b[0-9a-f]{7}\b", "COMMIT"),
    (r"(copies/|\.md-|ralph-|job-)[0-9a-f]{8}\b", r"\1ID"),
    (r"(Wiggum-(?:Concern|Accepted): )\w+", r"\1ID"),
    (r'(accept \S+ |Accepted |"id": ")[0-9a-f]{8}\b', r"\1ID"),
    (r"left:[\d.]+%;width:[\d.]+%", "SPAN"),
    (r"/up/\S+/project", "/up/project"),
    (r"(?i)\b(pid:?) \d+", r"\1 N"),
    (r"(?s)<style>.*?</style>", "<style/>"),
)
SUITE = "verify = sh suite.sh"
FILES = {"suite.sh": 'for test in tests/*.sh; do sh "$test" || exit 1; done\n', "tests/test_old.sh": "true\n"}
PLAN = """\
# Shop

- [ ] 1.1 Add the cart
- [ ] 1.2 Add <b>prices</b> & *tax*
  - Check: `test -f prices.sh`
- [ ] 1.3 Add refunds
"""


class Transcript:
    def __init__(self, project):
        self._project = project
        self._parts = []

    def run(self, *args, **options):
        ran = self._project.run(*args, **options)
        self._parts.append(f"$ wiggum {' '.join(args)}\n{ran.out}{ran.err}[exit {ran.code}]\n")

    def file(self, name):
        self._parts.append(f"$ cat {name}\n{self._project.read(name)}")

    def reports(self, name):
        self.run("status", name)
        self.run("status", name, "--json")
        self.run("report", name)
        self.run("report", name, "--markdown")
        self.run("report", name, "--json")

    def compare(self, name):
        text = "\n".join([*self._parts, "$ git log", self._project.git("log", "--reverse", "--format=%B")]) + "\n"
        text = text.replace(str(self._project.path.parent), "")
        for pattern, placeholder in VARYING:
            text = re.sub(pattern, placeholder, text)
        if os.environ.get("WIGGUM_RECORD"):
            (GOLDEN / name).write_text(text)
        assert text == (GOLDEN / name).read_text()


def test_a_plan_with_a_fix_and_a_concern(project):
    implement = """
        case $WIGGUM_TASK in
        1.1*) echo 'echo car' > cart.sh; echo 'sh cart.sh | grep -q cart' > tests/test_cart.sh; tick
              reply 'The cart is in. <commit>Add a cart</commit>' ;;
        1.2*) touch prices.sh; tick; reply 'Prices are in. <caveat>Tax is <i>not</i> rounded</caveat>' ;;
        *) touch refunds.sh; tick ;;
        esac
    """
    phases = {"fix": "echo 'echo cart' > cart.sh", "summary": "reply 'All three are in.'"}
    project.setup(PLAN, SUITE, files=FILES, claude=True, implement=implement, **phases)
    transcript = Transcript(project)

    transcript.run("execute", "plan.md")
    transcript.file("plan.log")
    transcript.file("plan_summary.md")
    transcript.reports("plan.md")
    transcript.run("show", "1.1")
    transcript.run("report", "--html", "../page.html")
    transcript.file("../page.html")
    transcript.run("accept", "plan.md", "1.2")
    transcript.run("status", "plan.md")

    transcript.compare("plan.txt")


def test_a_plan_that_is_blocked_answered_and_partly_undone(project):
    implement = """
        if [[ $WIGGUM_TASK == t2* ]] && once asked; then touch half; reply '<blocked>Which currency?</blocked>'; fi
        work
    """
    project.setup(3, SUITE, files=FILES, claude=True, implement=implement)
    transcript = Transcript(project)

    transcript.run("execute", "plan.md")
    transcript.file("plan_summary.md")
    transcript.reports("plan.md")
    transcript.run("note", "plan.md", "--task", "2", "Euros")
    transcript.run("execute", "plan.md")
    transcript.run("undo", "plan.md", "3")
    transcript.run("show", "2")
    transcript.run("report")
    transcript.run("report", "--markdown")
    transcript.file("plan.log")

    transcript.compare("blocked.txt")


def test_a_loop_whose_first_promise_is_refused(project):
    loop = "if once early; then touch notes; else tick; touch proof; fi; reply '<promise>COMPLETE</promise>'"
    project.setup(None, SUITE, files=FILES, claude=True, loop=loop)
    transcript = Transcript(project)

    transcript.run("loop", "start", "job", stdin="- [ ] a one\n\n## Final Verification\n\n- Command: `test -f proof`\n")
    transcript.reports("job")
    transcript.run("show", "job", "1")

    transcript.compare("loop.txt")


def test_ralph_and_a_check(project):
    loop = "if once early; then touch first; else touch second; reply '<promise>COMPLETE</promise>'; fi"
    project.setup(None, SUITE, files=FILES, claude=True, loop=loop, fix="touch mended")
    transcript = Transcript(project)

    transcript.run("ralph", "Make two files")
    transcript.run("report")
    project.write("tests/test_old.sh", "test -e mended || { echo broken; false; }\n")
    project.commit("Break it")
    transcript.run("check")

    transcript.compare("ralph.txt")
