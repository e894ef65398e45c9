"""``commintent route`` for spark-submit. It takes the same arguments."""

from commintent_spark.cli import run

if __name__ == "__main__":
    run("route")
