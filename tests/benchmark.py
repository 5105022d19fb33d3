#!/usr/bin/env python3
"""Measures wiggum against baselines from the same run. It prints medians and ratios, and exits 1 on a miss.

tests/benchmark.py                        everything but the kills and the mishaps
tests/benchmark.py overhead status        only these
tests/benchmark.py claude --compare 'other-tool plan.md'
tests/benchmark.py kills --kills 100
tests/benchmark.py mishaps --scenarios 1000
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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from rig import crashes, mishaps, real
from rig.openai_model import Shell, Text
from rig.project import ROOT, Project, until
from wiggum.runs.journal import Journal

# These agents are plain sh, without the rig's agent.bash, so that they cost as little as they can.
TICK = r"""
    sed "s/^- \[ \] $WIGGUM_TASK\$/- [x] $WIGGUM_TASK/" "$WIGGUM_PLAN" > "$RIG/$$"
    cat "$RIG/$$" > "$WIGGUM_PLAN"
"""
# It records the size of each prompt, in a file named after the phase.
INSTANT_AGENT = f"""
    wc -c >> "$RIG/$WIGGUM_PHASE"
    [ $WIGGUM_PHASE = implement ] || exit 0
    echo "$WIGGUM_TASK" > work.txt
    {TICK}
"""
TWO_SECOND_AGENT = f"""
    [ $WIGGUM_PHASE = implement ] || exit 0
    sleep 2
    echo . > "$WIGGUM_TASK.txt"
    {TICK}
"""
ONE_SECOND_AGENT = f"""
    [ $WIGGUM_PHASE = implement ] || exit 0
    sleep 1
    mkdir -p tests
    echo . > "$WIGGUM_TASK.txt"
    echo "test -f $WIGGUM_TASK.txt" > "tests/test_$WIGGUM_TASK.sh"
    {TICK}
"""
SLOW_SUITE = 'echo run >> "$RIG/suite"; sleep 3'
LOOP_ITERATIONS = 40
LOOP_AGENT = f"""
    if [ $WIGGUM_TASK$WIGGUM_ITERATION = {LOOP_ITERATIONS} ]; then
        echo "<promise>COMPLETE</promise>"
    fi
    echo . >> work.txt
"""

misses = []


def show(label, value, unit, baseline="", ratio=None, most=None):
    """Print one row, and record a miss. `most` bounds the ratio if there is one, else the value."""
    if ratio is None:
        judged = value
        times = ""
    else:
        judged = ratio
        times = f"{ratio:.2f}x"

    if most is None:
        verdict = ""
    elif judged <= most:
        verdict = f"ok (at most {most:g})"
    else:
        verdict = f"MISSED (at most {most:g})"
        misses.append(label)

    decimals = 0 if value >= 100 else 2
    print(f"{label:<46}{value:>9.{decimals}f} {unit:<3}{times:>7}  {baseline:<38}{verdict}", flush=True)


@contextlib.contextmanager
def fresh_project():
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Project(folder)) as project:
        project.wiggum = [sys.executable, str(ROOT / "wiggum.py")]  # as users run it, with no -S
        yield project


def timed(action, *args):
    """In seconds."""
    began = time.perf_counter()
    action(*args)
    return time.perf_counter() - began


def median_of(repeats, measure, *args):
    return statistics.median(measure(*args) for _ in range(repeats))


def column_medians(rows):
    return [statistics.median(column) for column in zip(*rows)]


def medians_of(repeats, measure, *args):
    """For a measure that returns several figures: the median of each."""
    return column_medians([measure(*args) for _ in range(repeats)])


def plan_of(tasks, details=""):
    return "".join(f"- [ ] t{number:04d}\n{details}" for number in range(tasks))


def prepare(project, plan, script=INSTANT_AGENT, files=0):
    """Commit a plan and so many other files, and let the disk and git settle."""
    for number in range(files):
        project.write(f"src/{number // 100}/{number}.txt", str(number))
    (project.rig / "instant").write_text(script)
    project.write(".wiggumrc", 'agent_command = sh "$RIG/instant"\nverify = true\nmax_iterations = 5000\n')
    project.write("plan.md", plan)
    project.git("config", "gc.auto", "0")
    project.commit()
    os.sync()
    if files:
        # Git reads again any file that is as young as its index.
        written = time.time()
        until(lambda: time.time() > written + 1.1)
    project.git("status")


def time_agent_alone(project, calls, phase):
    call_in_a_loop = f"""
        for n in $(seq -f %04g 0 {calls - 1}); do
            WIGGUM_PHASE={phase} WIGGUM_PLAN=plan.md WIGGUM_TASK=t$n sh "$RIG/instant" < .wiggumrc
        done
    """
    return timed(project.shell, call_in_a_loop)


def per_task(tasks, files=0):
    """Our milliseconds per task, the agent's, and the bytes of the longest prompt."""
    with fresh_project() as project:
        prepare(project, plan_of(tasks))
        agent = time_agent_alone(project, tasks, "implement")
    with fresh_project() as project:
        prepare(project, plan_of(tasks), files=files)
        whole = timed(project.execute)
        prompt_sizes = [int(size) for size in (project.rig / "implement").read_text().split()]
    own_ms = 1000 * (whole - agent) / tasks
    agent_ms = 1000 * agent / tasks
    return own_ms, agent_ms, max(prompt_sizes)


def overhead(args):
    for files, most in ((0, 60), (20_000, 250)):
        own, agent, _ = medians_of(args.repeats, per_task, 40, files)
        show(f"own time per task, {files:,} other files", own, "ms", f"the agent alone: {agent:.0f} ms", most=most)


def time_to_start(project):
    """Seconds from the command to the agent's first call, and for `cp -a` of the same folder."""
    os.sync()
    plain = timed(project.shell, 'cp -a . "$RIG/plain"')
    shutil.rmtree(project.rig / "plain")
    os.sync()
    (project.rig / "called").unlink(missing_ok=True)
    began = time.time()
    project.ok("ralph", "Work.", "--no-commit", "--proof", "off")
    return (project.rig / "called").stat().st_mtime - began, plain


def copy(args):
    with fresh_project() as project:
        project.write(".gitignore", "node_modules/\n")
        prepare(project, plan_of(1), 'touch "$RIG/called"; echo "<promise>COMPLETE</promise>"')
        for number in range(100_000):
            project.write(f"node_modules/{number // 20}/{number}.js", "x" * 2000)
        start, plain = medians_of(args.repeats, time_to_start, project)
    show("starting among 100,000 ignored files", start, "s", f"cp -a: {plain:.2f} s", ratio=start / plain, most=1.5)


def scale(args):
    own, agent, small_prompt = medians_of(args.repeats, per_task, 100)
    small_ms = own + agent
    own, agent, large_prompt = medians_of(args.repeats, per_task, 1000)
    large_ms = own + agent

    baseline = f"100 tasks: {small_ms:.0f} ms"
    show("1,000 tasks: time per task", large_ms, "ms", baseline, ratio=large_ms / small_ms, most=1.5)
    baseline = f"100 tasks: {small_prompt:.0f} B"
    show("1,000 tasks: longest prompt", large_prompt, "B", baseline, ratio=large_prompt / small_prompt, most=1)


def per_iteration():
    """Our milliseconds per iteration of ralph, and the agent's."""
    with fresh_project() as project:
        prepare(project, plan_of(1), LOOP_AGENT)
        agent = time_agent_alone(project, LOOP_ITERATIONS, "loop")
        whole = timed(project.ok, "ralph", "Work.", "--adopt")
    own_ms = 1000 * (whole - agent) / LOOP_ITERATIONS
    agent_ms = 1000 * agent / LOOP_ITERATIONS
    return own_ms, agent_ms


def loop(args):
    own, agent = medians_of(args.repeats, per_iteration)
    show("own time per ralph iteration", own, "ms", f"the agent alone: {agent:.0f} ms", most=60)


def time_twelve_tasks_on_four_workers():
    with fresh_project() as project:
        prepare(project, plan_of(12, "  Depends on: none\n"), TWO_SECOND_AGENT)
        return timed(project.execute, "-j", "4")


def parallel(args):
    took = median_of(args.repeats, time_twelve_tasks_on_four_workers)
    show("12 tasks of 2 s, -j 4", took, "s", "the ideal: 6 s", ratio=took / 6, most=1.25)


def time_a_slow_suite(flags):
    """Each task adds code and a test, and an ignored file is there, so the old tests and a fresh checkout apply."""
    tasks = "".join(f"- [ ] t{n:04d}\n  - Depends on: none\n  - Check: `test -f t{n:04d}.txt`\n" for n in range(20))
    with fresh_project() as project:
        project.write(".gitignore", ".env\n")
        project.write(".env", "")
        prepare(project, tasks, ONE_SECOND_AGENT)
        project.write(".wiggumrc", f'agent_command = sh "$RIG/instant"\nverify_final = {SLOW_SUITE}\n')
        project.commit()
        took = timed(project.execute, *flags)
        return took, len((project.rig / "suite").read_text().split())


def suite(args):
    for label, flags in (("20 tasks of 1 s, a suite of 3 s", ()), ("The same, -j 4", ("-j", "4"))):
        took, runs = medians_of(args.repeats, time_a_slow_suite, flags)
        show(label, took, "s", "the calls and one suite: 23 s", ratio=took / 23, most=1.5)
        show("  runs of the suite", runs, "", most=3)


def replace_journal(project, events):
    path = project.place().journal
    Path(path).unlink()
    journal = Journal(path)
    for _ in range(events):
        journal.append({"type": "tool", "t": time.time(), "text": "Bash make test"})


def start_bare_python(project):
    subprocess.run([sys.executable, "-c", "pass"], env=project.env, capture_output=True)


def time_status_and_python(project):
    """In milliseconds. The two take turns, so that they meet the same load."""
    status_ms = 1000 * timed(project.ok, "status", "plan.md")
    python_ms = 1000 * timed(start_bare_python, project)
    return status_ms, python_ms


def status(args):
    with fresh_project() as project:
        prepare(project, plan_of(10))
        project.execute()
        replace_journal(project, events=100)
        few, python = medians_of(31, time_status_and_python, project)
        replace_journal(project, events=100_000)
        many, _ = medians_of(31, time_status_and_python, project)
    show("status", few, "ms", f"a bare Python: {python:.0f} ms", ratio=few / python, most=5)
    show("status after 100,000 events", many, "ms", f"after 100: {few:.0f} ms", ratio=many / few, most=2)


def time_top(project):
    return timed(project.ok, "top")


def top(args):
    with fresh_project() as project:
        project.write("../home/.wiggumrc", "agent_command = sleep 999\n")
        empty = median_of(5, time_top, project)
        for number in range(200):
            plan = project.write(f"../{number}/plan.md", plan_of(12))
            project.ok("execute", plan, "--background", cwd=plan.parent)
        assert len(json.loads(project.ok("top", "--json").out)) == 200
        took = median_of(5, time_top, project)
    show("top with 200 runs", took, "s", f"with none: {empty:.2f} s", most=0.5)


def peak_megabytes(*steps, agent_output=":"):
    """The peak memory of a run of one task. The last verify step reads it from its parent, which is wiggum."""
    record_peak = 'verify = grep VmHWM /proc/$PPID/status > "$RIG/peak"'
    script = f"""
        work
        {agent_output}
        echo
    """
    with fresh_project() as project:
        project.setup(1, *steps, record_peak, claude=True, implement=script)
        project.execute()
        kilobytes = int((project.rig / "peak").read_text().split()[1])
    return kilobytes / 1024


def memory(args):
    event = json.dumps({"type": "noise", "text": "x" * 200})
    many_lines = f"yes '{event}' | head -c 250000000"
    one_endless_line = "head -c 250000000 /dev/zero"
    flood = f"{many_lines}; {one_endless_line}"
    flood_after_the_task = f"verify = [ ! -f t1.txt ] || {{ {flood}; true; }}"

    quiet = peak_megabytes()
    loud_agent = peak_megabytes(agent_output=flood)
    loud_check = peak_megabytes(flood_after_the_task)

    baseline = f"with no output: {quiet:.0f} MB"
    show("peak memory while an agent prints 500 MB", loud_agent, "MB", baseline, most=50)
    show("peak memory while a check prints 500 MB", loud_check, "MB", baseline, most=50)


# The CLI sends this command back to the model, so its bytes are part of what is measured.
DO_THE_NEXT_TASK = "; ".join(
    [
        r"n=$(grep -n -m1 '\[ \]' plan.md | cut -d: -f1)",
        r"echo $n > $n.txt",
        r'sed -i "${n}s/\[ \]/[x]/" plan.md',
    ]
)
TEN_CHECKED_TASKS = "".join(
    f"- [ ] t{number} step\n  - Check: `test -f {2 * number + 1}.txt`\n" for number in range(10)
)
TEN_BARE_CALLS = """
    for n in $(seq 10); do
        echo Do the next task. | claude -p --permission-mode bypassPermissions
    done
"""


def drive_claude(command, task_prompt):
    """The seconds that a command takes for ten tasks, the kilobytes that it sends to the model, and its calls.

    The model does a task for each prompt that matches the regex `task_prompt`. For any other it only runs ls.
    """
    with fresh_project() as project, real.model_for(project, "claude") as model:

        def answer(request):
            if model.api.follows_tool_call(request):
                return Text("Done.")
            if re.search(task_prompt, model.api.last_prompt(request)):
                return Shell(DO_THE_NEXT_TASK)
            return Shell("ls")

        model.intercept = answer
        project.setup(TEN_CHECKED_TASKS, "verify = true")
        seconds = timed(project.shell, command)
        assert "[ ]" not in project.read("plan.md"), f"{command} did not finish the plan"
        sent = sum(len(json.dumps(request)) for request in model.requests)
        calls = len([request for request in model.requests if not model.api.follows_tool_call(request)])
    return seconds, sent / 1000, calls


def measure_claude_offline(args):
    """Run this script again, where there is no network."""
    command = [ROOT / "tests/rig/offline", sys.executable, __file__, "claude", "--offline"]
    command += ["--repeats", str(args.repeats)]
    command += ["--compare", args.compare]
    command += ["--compare-works-on", args.compare_works_on]
    if subprocess.run(command).returncode != 0:
        misses.append("claude")


def show_against_bare_calls(name, rows, bare_rows, targets=(None, None, None)):
    seconds, sent, calls = column_medians(rows)
    bare_seconds, bare_sent, _ = column_medians(bare_rows)
    most_time, most_sent, most_calls = targets
    label = f"10 tasks, Claude Code, {name}"
    show(f"{label}: calls", calls, "", most=most_calls)
    baseline = f"10 bare calls: {bare_seconds:.1f} s"
    show(f"{label}: time", seconds, "s", baseline, ratio=seconds / bare_seconds, most=most_time)
    baseline = f"10 bare calls: {bare_sent:.0f} kB"
    show(f"{label}: sent", sent, "kB", baseline, ratio=sent / bare_sent, most=most_sent)


def claude(args):
    obstacle = real.obstacle()
    if obstacle:
        if args.offline or not shutil.which("claude"):
            print(f"claude: not measured: {obstacle}")
        else:
            measure_claude_offline(args)
        return

    # The tools take turns, so that they meet the same load.
    bare = []
    ours = []
    theirs = []
    for _ in range(args.repeats):
        bare.append(drive_claude(TEN_BARE_CALLS, "."))
        ours.append(drive_claude("wiggum execute plan.md", "^Do this one task"))
        if args.compare:
            theirs.append(drive_claude(args.compare, args.compare_works_on))

    show_against_bare_calls("wiggum", ours, bare, targets=(1.2, 1.05, 10))
    if args.compare:
        show_against_bare_calls("the other tool", theirs, bare)


def play_scenario(seed):
    with tempfile.TemporaryDirectory() as folder:
        try:
            return "complete" if mishaps.play(Path(folder), seed) else "stopped"
        except AssertionError as failure:
            print(failure, flush=True)
            return "failed"


def scenarios(args):
    with ThreadPoolExecutor(len(mishaps.MODES)) as pool:
        endings = list(pool.map(play_scenario, range(args.seed, args.seed + args.scenarios)))
    complete, stopped, failed = (endings.count(ending) for ending in ("complete", "stopped", "failed"))
    print(f"{len(endings)} scenarios: {failed} broke a rule, {complete} were complete, and {stopped} stopped safely")
    if failed:
        misses.append("mishaps")


def kills(args):
    for jobs in (1, 3):
        with tempfile.TemporaryDirectory() as folder:
            landed, in_swaps = crashes.survive(Path(folder), crashes.Kills(args.kills), args.seed, jobs)
        print(f"{landed} kills with --jobs {jobs}, {in_swaps} in a swap: nothing was lost", flush=True)


MEASURES = {
    "claude": claude,
    "parallel": parallel,
    "suite": suite,
    "overhead": overhead,
    "copy": copy,
    "scale": scale,
    "loop": loop,
    "status": status,
    "top": top,
    "memory": memory,
    "kills": kills,
    "mishaps": scenarios,
}
DEFAULT_NAMES = [name for name in MEASURES if name not in ("kills", "mishaps")]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MEASURES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--compare", default="", metavar="COMMAND", help="another tool's command, to run plan.md")
    parser.add_argument(
        "--compare-works-on", default="(?i)implement", metavar="REGEX", help="its prompts that ask for a task"
    )
    parser.add_argument("--scenarios", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    unknown = set(args.names) - set(MEASURES)
    if unknown:
        parser.error(f"no such measure: {', '.join(unknown)}")
    return args


def main():
    args = parse_arguments()
    if not args.offline:
        subprocess.run([sys.executable, "-m", "compileall", "-q", ROOT / "wiggum"])
        print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores, medians of {args.repeats}", flush=True)
    for name in args.names or DEFAULT_NAMES:
        MEASURES[name](args)
    if misses:
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
