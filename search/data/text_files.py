"""Lines of a text file, with errors that name the file and the option to set."""

import codecs
from collections.abc import Iterator

from promptsweep.search.data.sources import DataFile
from promptsweep.search.errors import InputError

MAX_LINE_CHARACTERS = 10_000_000


def read_lines(file: DataFile, limit: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
    encoding = file.encoding or "utf-8"
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with file.path.open(encoding=codec, newline="") as stream:
            for number, line in enumerate(iter(lambda: stream.readline(limit + 1), ""), 1):
                if len(line) > limit:
                    raise InputError(
                        f"{file.path}, line {number} is over the limit of {limit:,} characters. "
                        "Put each row on its own line."
                    )
                yield line
    except LookupError:
        raise InputError(
            f"Unknown encoding {encoding!r} for {file.path}. "
            "Use a name such as utf-8, windows-1252 or utf-16."
        ) from None
    except UnicodeError:
        raise InputError(
            f"{file.path} is not {encoding} text. Save it as UTF-8, or name its encoding with "
            "`encoding:` in the spec or --encoding: windows-1252 for Excel's plain CSV, "
            "utf-16 for its Unicode text."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {file.path}: {error.strerror}.") from None
