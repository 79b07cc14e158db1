import pytest

from posewords.device import synthesize
from posewords.models import Model, Recognizer, Teacher


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """A model file with clusters 1 to 4, episodes 1 to 8, names, a lesson and steps to undo."""
    path = tmp_path_factory.mktemp("taught") / "taught.posewords"
    with Model(path, write=True) as model:
        list(Recognizer(model).run(synthesize([("stand", 3), ("wave", 3), ("sit", 3), ("clap", 3)] * 2, fps=10)))
        teacher = Teacher(model)
        teacher.name(1, "stand")
        teacher.name(2, "wave")
        teacher.reject(3, "wave")
    return path
