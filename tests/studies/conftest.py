import pytest

from small_studies import AGENT, OWN


@pytest.fixture
def own(tmp_path):
    """Writes a study of a user's agent, which imports a module that lies beside it."""
    (tmp_path / "mine.py").write_text(AGENT)
    (tmp_path / "helper.py").write_text("ARM = 0")

    def write(seeds=3, parameters="pause = 0"):
        (tmp_path / "study.toml").write_text(OWN.format(seeds=seeds, parameters=parameters))
        return tmp_path / "study.toml"

    return write
