import subprocess
import sys

from promptsweep.search.data.atomic import atomic

KILLED = """
import os, sys
from promptsweep.search.data.atomic import atomic
with atomic(sys.argv[1]) as draft:
    draft.write_text("half")
    os.kill(os.getpid(), 9)
"""


def test_atomic_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "report.html", tmp_path / "latest.html"
    target.touch(mode=0o600)
    link.symlink_to(target)
    with atomic(link) as draft:
        draft.write_text("new")
        assert target.read_text() == ""
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_the_next_write_removes_what_a_killed_one_left(tmp_path):
    path, mine = tmp_path / "out.csv", tmp_path / ".unfinished-novel.txt"
    assert subprocess.run([sys.executable, "-c", KILLED, path], check=False).returncode == -9
    assert [left.read_text() for left in tmp_path.glob("*.csv")] == ["half"]
    mine.touch()
    with atomic(path) as draft:
        draft.write_text("whole")
    assert set(tmp_path.iterdir()) == {path, mine}


def test_two_writers_leave_each_other_alone(tmp_path):
    path = tmp_path / "out.csv"
    with atomic(path) as slow:
        slow.write_text("slow")
        with atomic(path) as quick:
            quick.write_text("quick")
        assert path.read_text() == "quick"
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "slow")
