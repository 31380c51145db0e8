import pytest

from traces_app.models import Project


@pytest.fixture
def project(db):
    return Project.objects.create(name="shop")
