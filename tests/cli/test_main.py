import pytest

from whatsig import __version__


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["identfy"], "Did you mean 'identify'? See `whatsig --help`."),
        (["identify", "--jsn", "a.wav"], "See `whatsig identify --help`."),
        (["identify"], "FILE"),
        (["identify", "--jobs", "0", "a.wav"], "--jobs"),
    ],
)
def test_a_slip_in_usage_is_one_line(whatsig, words, cause):
    done = whatsig(*words)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert cause in done.stderr


def test_help_has_whole_summaries_and_the_version_is_told(whatsig):
    short, bare = whatsig("-h"), whatsig()
    assert (short.returncode, short.stdout) == (0, bare.stderr)
    assert "..." not in short.stdout.partition("Commands:")[2]
    assert whatsig("--version").stdout.split()[-1] == __version__
