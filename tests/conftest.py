import pytest

from rig.project import Project


@pytest.fixture
def make_project(tmp_path):
    made = []

    def make(name="project", git=True):
        project = Project(tmp_path, name, git)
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
