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
    parser.addoption("--third", type=int, choices=(0, 1, 2), help="run every third test, starting with this one")


def pytest_collection_modifyitems(config, items):
    if config.option.third is not None:
        items[:] = items[config.option.third :: 3]
