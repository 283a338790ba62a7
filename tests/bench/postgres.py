"""A PostgreSQL server on loopback with a table of 10,000 rows, and the descriptors of a data source for it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from options import ROOT
from programs import output_of

CREDENTIALS = "user=reeve&password=reeve-test-password"
TABLE = (
    "CREATE TABLE world (id int PRIMARY KEY, number int NOT NULL);"
    "INSERT INTO world SELECT id, id * 7919 % 10000 FROM generate_series(1, 10000) id; ANALYZE world"
)
RESOURCE = (
    "<jdbc-system-resource><name>Db</name><descriptor-file-name>db.xml</descriptor-file-name></jdbc-system-resource>"
)


@dataclass(frozen=True)
class Postgres:
    jdbc_url: str

    @property
    def libpq_url(self) -> str:
        return self.jdbc_url.removeprefix("jdbc:")

    def config_files(self, connections: int) -> dict[str, str]:
        """Those of a domain that has the data source Db."""
        driver = f"<jdbc-driver-params><url>{self.jdbc_url.replace('&', '&amp;')}</url></jdbc-driver-params>"
        pool = f"<jdbc-connection-pool-params><max-capacity>{connections}</max-capacity></jdbc-connection-pool-params>"
        source = f"<jdbc-data-source><name>Db</name>{driver}{pool}</jdbc-data-source>"
        return {"config.xml": f"<domain>{RESOURCE}</domain>", "db.xml": source}


@contextmanager
def running_postgres() -> Iterator[Postgres]:
    script = ROOT / "tests/support/postgres"
    with tempfile.TemporaryDirectory() as folder:  # not in the build, which PostgreSQL's user may be unable to reach
        postgres = Postgres(f"{output_of(script, 'start', folder).strip()}?{CREDENTIALS}")
        try:
            output_of("psql", "--no-psqlrc", "--command", TABLE, postgres.libpq_url)
            yield postgres
        finally:
            output_of(script, "stop", Path(folder))
