import contextlib
import os

import pytest

from rig import warm
from rig.project import WIGGUM, Project


@pytest.fixture(scope="session")
def warm_server():
    """With WIGGUM_TESTS_COLD=1 there is none, and every command starts a new interpreter."""
    if os.environ.get("WIGGUM_TESTS_COLD"):
        yield None
    else:
        with contextlib.closing(warm.Server(WIGGUM)) as server:
            yield server


@pytest.fixture
def make_project(tmp_path, warm_server):
    made = []

    def make(name="project", git=True):
        project = Project(tmp_path, name, git, warm_server)
        made.append(project)
        return project

    yield make
    for project in made:
        project.close()


@pytest.fixture
def project(make_project):
    return make_project()


def pytest_addoption(parser):
    parser.addoption("--share", metavar="FOLDER", help="share the tests with every pytest that is given this folder")
    parser.addoption("--first-rows", action="store_true", help="of a table whose rows each need a folder, run only one")


def pytest_collection_modifyitems(config, items):
    if not config.option.first_rows:
        return
    kept, left_out, seen = [], [], set()
    for item in items:
        if "tmp_path" in item.fixturenames and item.function in seen:
            left_out.append(item)
        else:
            kept.append(item)
        seen.add(item.function)
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept


def _is_first_to_claim(folder, number):
    try:
        os.mkdir(os.path.join(folder, str(number)))
    except FileExistsError:
        return False
    return True


def pytest_runtestloop(session):
    """pytest must know each test's successor, to tear down the right fixtures. So a test is claimed one ahead."""
    folder = session.config.option.share
    if not folder or session.testsfailed:
        return None
    mine = (item for number, item in enumerate(session.items) if _is_first_to_claim(folder, number))
    item = next(mine, None)
    while item:
        following = next(mine, None)
        session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        item = following
    return True
