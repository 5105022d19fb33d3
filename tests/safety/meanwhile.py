"""What the user does in their own folder while a run works, and what the tests ask of that folder afterwards."""


def the_user(project, script, name="user"):
    """Bash for an agent, a check or a hook. The first time that it is reached, the user runs the script."""
    path = project.program(name, f"unset GIT_INDEX_FILE WIGGUM_RUN\ncd '{project.path}'\n{script}", project.rig)
    return f"{{ ! mkdir \"$RIG/once-{name}\" 2>/dev/null || '{path}'; }}"


def files_on(project, ref):
    return set(project.git("ls-tree", "-r", "--name-only", ref).splitlines())


def waiting_branch(project):
    """The branch on which proven work waits, or "" if there is none."""
    return project.git("branch", "--list", "--format=%(refname:short)", "wiggum/*/for/*")


def is_in_a_commit(project, text):
    """Whether any commit adds a line that starts so."""
    return f"\n+{text}" in project.git("log", "--all", "--patch")


def copies(project):
    return list(project.home.glob(".wiggum/copies/*"))
