from commintent_spark.cli import run

run()
