"""A Mac, imitated on Linux: its `ps`, `cp` and `caffeinate`, and a disk that ignores case.

Run as a script, this is wiggum on that Mac. Only wiggum sees the disk so: to git, the case of a path always matters.
"""

import builtins
import os
import sys
from pathlib import Path

# Apple's programs are those in /bin and /usr/bin. For them, -E adds nothing to the command line.
PS = r"""
    [[ $* == "-A -ww -E "* ]] || exec /bin/ps "$@"
    /bin/ps axeww -o pid= -o exe= -o command= | awk '$2 ~ "^(/usr)?/bin/" { print $1, $3; next } { print }'
"""
# -c has Apple's cp clone the files.
CP = 'exec /bin/cp "${@/#-ac/-a}"'
CAFFEINATE = """
    echo "$$ $*" >> '{log}'
    exec tail --sleep-interval=0.05 --pid="$3" -f /dev/null
"""


def imitate(project):
    """From now on, the project's wiggum runs on the Mac."""
    tools = project.rig / "apple"
    project.program("ps", PS, tools)
    project.program("caffeinate", CAFFEINATE.format(log=project.rig / "caffeinate"), tools)
    (project.rig / "caffeinate").touch()
    project.program("cp", CP)
    project.env["WIGGUM_PROCESS_READER"] = "ps"
    project.wiggum = [sys.executable, "-S", __file__, str(tools)]
    return project


def _ignore_case():
    exists, listdir = os.access, os.listdir

    def found(path):
        if not isinstance(path, str) or exists(path, os.F_OK):
            return path
        folder, name = os.path.split(path)
        if not name:
            return path
        folder = found(folder)
        entries = listdir(folder or ".") if exists(os.path.join(folder or ".", ""), os.R_OK) else []
        return os.path.join(folder, next((entry for entry in entries if entry.lower() == name.lower()), name))

    def on_one_path(function):
        return lambda path, *args, **options: function(found(path), *args, **options)

    for name in ("stat", "lstat", "open", "listdir", "mkdir", "unlink", "access"):
        setattr(os, name, on_one_path(getattr(os, name)))
    builtins.open = on_one_path(builtins.open)
    replace = os.replace
    os.replace = lambda old, new: replace(found(old), found(new))


def _main():
    tools = sys.argv.pop(1)
    sys.path[0] = str(Path(__file__).resolve().parents[2])
    from wiggum import cli
    from wiggum.system import awake, proctable

    proctable._TOOL_FOLDERS = tools
    awake._CAFFEINATE = f"{tools}/caffeinate"
    sys.platform = "darwin"
    _ignore_case()
    sys.exit(cli.main())


if __name__ == "__main__":
    _main()
