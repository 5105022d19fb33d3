import shutil

import pytest

from rig.github import GitHub

DRAFT = "# Mend it\n\nSource: #99\n\n## Phase 1\n\n- [ ] a one\n  - Check: `test -f a.txt`\n"


@pytest.fixture
def connect(project):
    """The real gh, a stand-in for GitHub, and a bare repository as the remote."""
    if not shutil.which("gh"):
        pytest.skip("needs GitHub's CLI, gh")
    servers = []

    def connect(tasks=None, *config, **phases):
        (project.bin / "gh").symlink_to(shutil.which("gh"))
        (project.rig / "draft").write_text(DRAFT)
        project.setup(tasks, *config, plan='cat "$RIG/draft"', **phases)
        servers.append(GitHub(project))
        servers[0].add_issue(7)
        return servers[0]

    yield connect
    for server in servers:
        server.shutdown()
        server.server_close()
