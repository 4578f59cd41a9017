import itertools
import os
import signal
import sys

import pytest

from whatsig.errors import WhatsigError
from whatsig.params.modes import Augment
from whatsig.stages import workspace
from whatsig.stages.output import SCRATCH, content_digest, digest, publish


def crash(out, params):
    with pytest.raises(ZeroDivisionError), publish(out, params) as folder:
        (folder / SCRATCH / "checkpoint").write_text("half")
        raise ZeroDivisionError


def write(out, text):
    with publish(out, Augment()) as folder:
        (folder / SCRATCH / "checkpoint").touch()
        for name in ("result", "more"):
            (folder / name).write_text(text)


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


def test_other_code_starts_afresh(tmp_path, monkeypatch):
    crash(tmp_path / "out", Augment())
    monkeypatch.setattr(workspace, "code_hash", lambda: "mended")
    with publish(tmp_path / "out", Augment()) as folder:
        assert not (folder / SCRATCH / "checkpoint").exists()


def test_a_failure_with_nothing_to_resume_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError), publish(tmp_path / "out", Augment()) as folder:
        (folder / "x.npy").write_text("half")
        raise ZeroDivisionError
    assert not [*tmp_path.iterdir()]


def test_a_model_may_be_named_scratch(tmp_path):
    with publish(tmp_path / "out", Augment()) as folder:
        (folder / "scratch").mkdir()
        (folder / "scratch/model").touch()
    assert (tmp_path / "out/scratch/model").exists()


def test_an_input_that_was_only_half_fetched_is_refused(tmp_path):
    write(tmp_path / "in", "first")
    (tmp_path / "in/more").unlink()
    with (
        pytest.raises(WhatsigError, match="'more' is missing"),
        publish(tmp_path / "out", Augment(), tmp_path / "in"),
    ):
        pass


def test_a_receipt_cannot_make_a_run_touch_other_files(tmp_path):
    write(tmp_path / "out", "first")
    (mine := tmp_path / "mine").mkdir()
    (mine / "thesis.tex").write_text("years of work")
    (tmp_path / "out/link").symlink_to(mine)
    with pytest.raises(WhatsigError, match="link is not an earlier output"):
        write(tmp_path / "out", "second")
    names = f'["result", "more", "link", "../mine/thesis.tex", "{mine}"]'
    (tmp_path / "out/stage.json").write_text(f'{{"files": {names}}}')
    write(tmp_path / "out", "second")
    assert (mine / "thesis.tex").read_text() == "years of work"


def killed_at(event, out):
    """Replace an output in a process that is killed before its nth use of the file system."""
    if not (child := os.fork()):
        events = itertools.count()

        def die(name, _):
            uses = ("open", "os.rename", "os.remove", "os.rmdir", "os.mkdir")
            if name in uses and next(events) == event:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(die)
            write(out, "second")
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def test_after_a_kill_at_any_moment_an_output_is_whole_or_absent_and_the_next_run_ends(tmp_path):
    out, seen = tmp_path / "out", set()
    write(out, "first")
    for event in itertools.count():
        if not killed_at(event, out):
            break
        seen.add(out.exists() and (out / "result").read_text())
        assert not out.exists() or digest(out) == content_digest(out)
        write(out, "first")
        assert [*tmp_path.iterdir()] == [out]
    assert seen == {"first", False, "second"}
