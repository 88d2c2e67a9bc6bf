"""Write a file whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from promptsweep.search.errors import InputError


@contextmanager
def atomic(path: Path | str, keep: bool = True) -> Iterator[Path]:
    """Yield an empty draft beside ``path``, which replaces it if ``keep`` and the block succeeds.

    A path that cannot be written is refused on entry. A draft is locked while its writer lives,
    so an unlocked one in the folder was left by a killed process, and is removed.
    """
    target = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (never raises)
    # The suffix is kept for libraries that choose a format by it.
    draft = target.parent / f".unfinished-{secrets.token_hex(6)}{target.suffix}"
    in_block = False
    try:
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {target.parent}. Create it.")
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise InputError(f"Cannot write {path}: it is not a writable file. Give another name.")
        for other in target.parent.glob(f".unfinished-{'[0-9a-f]' * 12}*"):
            with suppress(OSError), _claimed(other, wait=False):  # filelock's Timeout is an OSError
                pass
        with _claimed(draft, wait=True):
            draft.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, draft)
            in_block = True
            yield draft
            in_block = False
            if keep:
                with draft.open("rb+") as stream:
                    os.fsync(stream.fileno())
                draft.replace(target)
    except OSError as error:
        if in_block and error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise  # it may come from the model or the input, not from this file
        raise InputError(f"Cannot write {path}: {error.strerror}. Write it elsewhere.") from None


@contextmanager
def _claimed(draft: Path, wait: bool) -> Iterator[None]:
    """Hold the draft's lock, and then remove the draft and the lock's own file."""
    lock = draft.with_suffix(".lock")
    held = FileLock(lock, blocking=wait)
    held.acquire()
    try:
        yield
    finally:
        draft.unlink(missing_ok=True)
        held.release()
        lock.unlink(missing_ok=True)
