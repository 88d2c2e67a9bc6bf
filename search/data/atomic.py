"""Write a file whole or not at all."""

import errno
import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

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
            with suppress(OSError), other.open("rb+") as abandoned:
                fcntl.flock(abandoned, fcntl.LOCK_EX | fcntl.LOCK_NB)
                other.unlink()
        with ExitStack() as stack:
            while not draft.exists():  # another writer may remove it just before it is locked
                stream = stack.enter_context(draft.open("xb"))
                with suppress(OSError):  # a file system without locks keeps its leftovers
                    fcntl.flock(stream, fcntl.LOCK_EX)
            stack.callback(draft.unlink, missing_ok=True)
            if target.exists():
                shutil.copymode(target, draft)
            in_block = True
            yield draft
            in_block = False
            if keep:
                os.fsync(stream.fileno())
                draft.replace(target)
    except OSError as error:
        if in_block and error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise  # it may come from the model or the input, not from this file
        raise InputError(f"Cannot write {path}: {error.strerror}. Write it elsewhere.") from None
