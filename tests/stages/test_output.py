import pytest

from whatsig.errors import WhatsigError
from whatsig.params.modes import Augment
from whatsig.stages.output import SCRATCH, digest, publish


def crash(out, params):
    with pytest.raises(ZeroDivisionError), publish(out, params) as folder:
        (folder / SCRATCH / "checkpoint").write_text("half")
        raise ZeroDivisionError


def write(out, text):
    with publish(out, Augment()) as folder:
        (folder / "result").write_text(text)


def test_a_crash_keeps_the_earlier_output(tmp_path):
    write(tmp_path / "out", "first")
    crash(tmp_path / "out", Augment())
    assert (tmp_path / "out/result").read_text() == "first"


@pytest.mark.parametrize(("seed", "resumed"), [(0, True), (1, False)])
def test_only_the_same_job_gets_its_checkpoints_back(tmp_path, seed, resumed):
    crash(tmp_path / "out", Augment(seed=0))
    assert not (tmp_path / "out").exists()
    with publish(tmp_path / "out", Augment(seed=seed)) as folder:
        assert (folder / SCRATCH / "checkpoint").exists() == resumed
    assert not (tmp_path / "out" / SCRATCH).exists()


def test_a_users_folder_is_never_replaced(tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(WhatsigError, match="not an earlier output"):
        write(tmp_path, "result")
    assert (tmp_path / "thesis.tex").read_text() == "years of work"


def test_nor_is_a_file_that_a_user_added_to_an_output(tmp_path):
    write(tmp_path / "out", "first")
    write(tmp_path / "out", "second")
    (tmp_path / "out/notes.txt").write_text("mine")
    with pytest.raises(WhatsigError, match=r"notes\.txt is not an earlier output"):
        write(tmp_path / "out", "third")
    assert (tmp_path / "out/result").read_text() == "second"


def test_two_runs_cannot_write_one_output(tmp_path):
    with publish(tmp_path / "out", Augment()), pytest.raises(WhatsigError, match="another run"):
        write(tmp_path / "out", "second")


def test_the_digest_follows_the_content(tmp_path):
    for name, text in (("a", "same"), ("b", "same"), ("c", "other")):
        write(tmp_path / name, text)
    assert digest(tmp_path / "a") == digest(tmp_path / "b") != digest(tmp_path / "c")
