import pytest
from hypothesis import settings

import commintent_spark as ci

settings.register_profile("quick", max_examples=150, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    # A zone far from UTC shows up any step that depends on the session's.
    return ci.start_spark(
        {
            "spark.master": "local[2]",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.session.timeZone": "Pacific/Auckland",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        }
    )


@pytest.fixture
def command(spark, capsys):
    """Runs the command in the tests' session, and gives its status and what it printed."""
    from commintent_spark.cli import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run
