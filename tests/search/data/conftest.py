import itertools

import pytest

from promptsweep.search.data.sources import DataFile


@pytest.fixture
def file(tmp_path):
    numbers = itertools.count()

    def write(suffix, content, **options):
        path = tmp_path / f"{next(numbers)}-data.{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return DataFile(path=path, **options)

    return write
