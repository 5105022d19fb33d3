#!/usr/bin/env python3
"""Measures wiggum against baselines from the same run. It prints medians and ratios, and exits 1 on a miss.

tests/benchmark.py                        everything but the kills
tests/benchmark.py overhead status        only these
tests/benchmark.py claude --compare 'other-tool plan.md'
tests/benchmark.py kills --kills 300
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from rig import crashes, real
from rig.openai_model import Shell, Text
from rig.project import ROOT, Project, until
from wiggum.runs.journal import Journal

TICK = (
    'sed "s/^- \\[ \\] $WIGGUM_TASK\\$/- [x] $WIGGUM_TASK/" "$WIGGUM_PLAN" > "$RIG/$$"; cat "$RIG/$$" > "$WIGGUM_PLAN"'
)
INSTANT = (
    f'wc -c >> "$RIG/$WIGGUM_PHASE"; [ $WIGGUM_PHASE = implement ] || exit 0; echo "$WIGGUM_TASK" > work.txt; {TICK}'
)
misses = []


def show(label, value, unit, baseline="", ratio=None, most=None):
    """`most` bounds the ratio if there is one, else the value."""
    judged = value if ratio is None else ratio
    verdict = "" if most is None else f"{'ok' if judged <= most else 'MISSED'} (at most {most:g})"
    misses.extend([label] * verdict.startswith("MISSED"))
    times = "" if ratio is None else f"{ratio:.2f}x"
    print(f"{label:<46}{value:>9.{0 if value >= 100 else 2}f} {unit:<3}{times:>7}  {baseline:<38}{verdict}", flush=True)


@contextlib.contextmanager
def fresh():
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Project(folder)) as project:
        project.wiggum = [sys.executable, str(ROOT / "wiggum.py")]
        yield project


def timed(action, *args):
    began = time.perf_counter()
    action(*args)
    return time.perf_counter() - began


def medians(repeats, measure, *args):
    return [statistics.median(column) for column in zip(*(measure(*args) for _ in range(repeats)))]


def plan_of(tasks, line=""):
    return "".join(f"- [ ] t{number:04d}\n{line}" for number in range(tasks))


def instant(project, tasks, script=INSTANT, files=0):
    for number in range(files):
        project.write(f"src/{number // 100}/{number}.txt", str(number))
    (project.rig / "instant").write_text(script)
    project.write(".wiggumrc", 'agent_command = sh "$RIG/instant"\nverify = true\nmax_iterations = 5000\n')
    project.write("plan.md", tasks if isinstance(tasks, str) else plan_of(tasks))
    project.git("config", "gc.auto", "0")
    project.commit()
    os.sync()
    written = time.time()
    until(lambda: not files or time.time() > written + 1.1)  # Git reads again any file that is as young as its index.
    project.git("status")
    return project


def alone(project, tasks, phase):
    env = f"WIGGUM_PHASE={phase} WIGGUM_PLAN=plan.md WIGGUM_TASK=t$n"
    return timed(project.shell, f'for n in $(seq -f %04g 0 {tasks - 1}); do {env} sh "$RIG/instant" < .wiggumrc; done')


def per_task(tasks, files=0):
    """Our time, the agent's time, and the longest prompt."""
    with fresh() as project:
        agent = alone(instant(project, tasks), tasks, "implement")
    with fresh() as project:
        whole = timed(instant(project, tasks, files=files).execute)
        longest = max(map(int, (project.rig / "implement").read_text().split()))
    return 1000 * (whole - agent) / tasks, 1000 * agent / tasks, longest


def overhead(args):
    for files, most in ((0, 60), (20_000, 250)):
        ours, agent, _ = medians(args.repeats, per_task, 40, files)
        show(f"own time per task, {files:,} other files", ours, "ms", f"the agent alone: {agent:.0f} ms", most=most)


def scale(args):
    (small, agent, short), (large, slower_agent, long) = (medians(args.repeats, per_task, it) for it in (100, 1000))
    small, large = small + agent, large + slower_agent
    show("1,000 tasks: time per task", large, "ms", f"100 tasks: {small:.0f} ms", large / small, 1.5)
    show("1,000 tasks: longest prompt", long, "B", f"100 tasks: {short:.0f} B", long / short, 1)


def loop(args):
    script = '[ $WIGGUM_TASK$WIGGUM_ITERATION != 40 ] || echo "<promise>COMPLETE</promise>"; echo . >> work.txt'

    def once():
        with fresh() as project:
            agent = alone(instant(project, 1, script), 40, "loop")
            return 25 * (timed(project.ok, "ralph", "Work.", "--adopt") - agent), 25 * agent

    ours, agent = medians(args.repeats, once)
    show("own time per ralph iteration", ours, "ms", f"the agent alone: {agent:.0f} ms", most=60)


def parallel(args):
    script = f'[ $WIGGUM_PHASE = implement ] || exit 0; sleep 2; echo . > "$WIGGUM_TASK.txt"; {TICK}'

    def once():
        with fresh() as project:
            return [timed(instant(project, plan_of(12, "  Depends on: none\n"), script).execute, "-j", "4")]

    (took,) = medians(args.repeats, once)
    show("12 tasks of 2 s, -j 4", took, "s", "the ideal: 6 s", took / 6, 1.25)


def status(args):
    with fresh() as project:
        instant(project, 10).execute()
        bare = lambda: subprocess.run([sys.executable, "-c", "pass"], env=project.env, capture_output=True)  # noqa: E731
        times = {}
        for events in (100, 100_000):
            Path(project.place().journal).unlink()
            journal = Journal(project.place().journal)
            for _ in range(events):
                journal.append({"type": "tool", "t": time.time(), "text": "Bash make test"})
            times[events] = medians(31, lambda: (1000 * timed(project.ok, "status", "plan.md"), 1000 * timed(bare)))
    (few, python), (many, _) = times.values()
    show("status", few, "ms", f"a bare Python: {python:.0f} ms", few / python, 5)
    show("status after 100,000 events", many, "ms", f"after 100: {few:.0f} ms", many / few, 2)


def top(args):
    with fresh() as project:
        project.write("../home/.wiggumrc", "agent_command = sleep 999\n")
        (empty,) = medians(5, lambda: [timed(project.ok, "top")])
        for number in range(200):
            plan = project.write(f"../{number}/plan.md", plan_of(12))
            project.ok("execute", plan, "--background", cwd=plan.parent)
        assert len(json.loads(project.ok("top", "--json").out)) == 200
        (took,) = medians(5, lambda: [timed(project.ok, "top")])
    show("top with 200 runs", took, "s", f"with none: {empty:.2f} s", most=0.5)


def memory(args):
    flood = 'yes \'{"type": "noise", "text": "' + "x" * 200 + "\"}' | head -c 250000000; head -c 250000000 /dev/zero"
    peak = 'verify = grep VmHWM /proc/$PPID/status > "$RIG/peak"'
    cases = {
        "nothing": ([], ""),
        "an agent": ([], flood),
        "a check": ([f"verify = [ ! -f t1.txt ] || {{ {flood}; true; }}"], ""),
    }
    found = {}
    for who, (steps, script) in cases.items():
        with fresh() as project:
            project.setup(1, *steps, peak, claude=True, implement=f"work; {script or ':'}; echo").execute()
            found[who] = int((project.rig / "peak").read_text().split()[1]) / 1024
    for who in ("an agent", "a check"):
        show(
            f"peak memory while {who} prints 500 MB",
            found[who],
            "MB",
            f"with no output: {found['nothing']:.0f} MB",
            most=50,
        )


def claude(args):
    if real.obstacle():
        if args.offline or not shutil.which("claude"):
            print(f"claude: not measured: {real.obstacle()}")
            return
        again = [sys.executable, __file__, "claude", "--offline", "--repeats", str(args.repeats)]
        again += ["--compare", args.compare, "--compare-works-on", args.compare_works_on]
        misses.extend(["claude"] * bool(subprocess.run([ROOT / "tests/rig/offline", *again]).returncode))
        return
    work = "n=$(grep -n -m1 '\\[ \\]' plan.md | cut -d: -f1); echo $n > $n.txt; sed -i \"${n}s/\\[ \\]/[x]/\" plan.md"

    def once(command, works_on):
        with fresh() as project, real.model_for(project, "claude") as model:
            works = lambda request: re.search(works_on, model.api.last_prompt(request))  # noqa: E731
            model.intercept = lambda it: (
                Text("Done.") if model.api.follows_tool_call(it) else Shell(work if works(it) else "ls")
            )
            took = timed(project.setup(10, "verify = true").shell, command)
            assert "[ ]" not in project.read("plan.md"), f"{command} did not finish the plan"
            return took, sum(len(json.dumps(request)) for request in model.requests) / 1000

    bare = "for n in $(seq 10); do echo Do the next task. | claude -p --permission-mode bypassPermissions; done"
    runs = {"bare": (bare, "."), "wiggum": ("wiggum execute plan.md", "^Do this one task")}
    runs.update({"the other tool": (args.compare, args.compare_works_on)} if args.compare else {})
    figures = iter(medians(args.repeats, lambda: [value for run in runs.values() for value in once(*run)]))
    (seconds, sent), *others = zip(figures, figures)
    for name, (took, size) in zip(list(runs)[1:], others):
        most = 1.35 if name == "wiggum" else None
        show(f"10 tasks, Claude Code, {name}: time", took, "s", f"10 bare calls: {seconds:.1f} s", took / seconds, most)
        show(f"10 tasks, Claude Code, {name}: sent", size, "kB", f"10 bare calls: {sent:.0f} kB", size / sent, most)


def kills(args):
    for jobs in (1, 3):
        with tempfile.TemporaryDirectory() as folder:
            landed = crashes.survive(Path(folder), args.kills, args.seed, jobs)
        print(f"{landed} kills with --jobs {jobs}: every rerun completed, and nothing was lost", flush=True)


def main():
    measures = {it.__name__: it for it in (claude, parallel, overhead, scale, loop, status, top, memory, kills)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(measures))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--compare", default="", metavar="COMMAND", help="another tool's command, to run plan.md")
    parser.add_argument(
        "--compare-works-on", default="(?i)implement", metavar="REGEX", help="its prompts that ask for a task"
    )
    parser.add_argument("--kills", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.names) - measures.keys():
        parser.error(f"no such measure: {', '.join(unknown)}")
    if not args.offline:
        subprocess.run([sys.executable, "-m", "compileall", "-q", ROOT / "wiggum"])
        print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores, medians of {args.repeats}", flush=True)
    for name in args.names or list(measures)[:-1]:
        measures[name](args)
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
