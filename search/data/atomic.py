"""Write a file whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from promptsweep.search.errors import InputError

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic(path: Path | str) -> Iterator[Path]:
    """Yield an empty file beside ``path``, which replaces it if the block ends without error.

    A path that cannot be written is refused on entry, before the block does any work.
    """
    target = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (never raises)
    # The suffix is kept for libraries that choose a format by it.
    draft = target.parent / f".unfinished-{secrets.token_hex(6)}{target.suffix}"
    with _refusing(path):
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {target.parent}. Create it.")
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise InputError(f"Cannot write {path}: it is not a writable file. Give another name.")
        draft.touch(exist_ok=False)
    try:
        if target.exists():
            shutil.copymode(target, draft)
        # Any other OSError in the block may come from the model or the input, not from this file.
        with _refusing(path, only=_DISK_FULL):
            yield draft
        with _refusing(path):
            with draft.open("rb+") as stream:
                os.fsync(stream.fileno())
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _refusing(path: Path | str, only: tuple[int, ...] = ()) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if only and error.errno not in only:
            raise
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Choose another name or folder."
        ) from None
