"""The observations that all the studies of a database share."""

import sqlalchemy as sql

from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.schema import candidates, observations

_READ = (
    sql.select(observations.c.data)
    .where(observations.c.key == sql.bindparam("key"))
    .order_by(observations.c.id)
)


class DatabaseStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    def read(self, key: str) -> list[bytes]:
        return [row.data for row in self._db.rows(_READ, {"key": key})]

    def add(self, key: str, data: bytes) -> None:
        self._db.change(observations.insert(), {"key": key, "data": data})

    def delete(self, key: str) -> None:
        self._db.change(observations.delete().filter_by(key=key))


class HeldStore(DatabaseStore):
    """Holds what is added, so that a short task's scores and its result take one commit."""

    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.held: list[dict[str, object]] = []

    def add(self, key: str, data: bytes) -> None:
        self.held.append({"key": key, "data": data})

    def write(self, connection: sql.Connection) -> None:
        if self.held:
            connection.execute(observations.insert(), self.held)

    def flush(self) -> None:
        if self.held:
            self._db.transact(self.write)
            self.held.clear()


class StudyStore(DatabaseStore):
    """For work on all of a study's candidates: it reads their scores in one query."""

    def __init__(self, db: Database, study: int) -> None:
        super().__init__(db)
        own = observations.c.key.in_(sql.select(candidates.c.scores_key).filter_by(study=study))
        self._scores: dict[str, list[bytes]] = {}
        for row in db.rows(sql.select(observations).where(own).order_by(observations.c.id)):
            self._scores.setdefault(row.key, []).append(row.data)

    def read(self, key: str) -> list[bytes]:
        return self._scores.get(key) or super().read(key)

    def add(self, key: str, data: bytes) -> None:
        self._scores.pop(key, None)
        super().add(key, data)
