# Databricks notebook source
# MAGIC %md
# MAGIC # Whom should a draft mention, and who will answer it?
# MAGIC
# MAGIC On Databricks, install the wheel that `make databricks` builds. Dedicated compute also needs the Maven library
# MAGIC `io.graphframes:graphframes-spark4_2.13:0.12.3`.
# MAGIC Elsewhere, first run `spark = commintent_spark.start_embedded()`, or `start_spark()`.

# COMMAND ----------

import os

import matplotlib.pyplot as plt
import pandas as pd

import commintent_spark as ci

# On a cluster, intermediate files need a folder that every executor can reach.
settings = {}
if "DATABRICKS_RUNTIME_VERSION" in os.environ:
    spark.sql("CREATE VOLUME IF NOT EXISTS commintent")
    settings["engine.scratch"] = "/Volumes/{}/{}/commintent".format(
        *spark.sql("SELECT current_catalog(), current_schema()").first()
    )

data = ci.from_tables(posts=ci.generate(spark, posts=1_500, users=100), settings=settings)
model = ci.train(data)

# COMMAND ----------

# MAGIC %md
# MAGIC The community is synthetic. These are the signals that the model learned to go by.

# COMMAND ----------

pd.Series(model.notes["importance"]).sort_values().plot.barh(xlabel="share of what moves the scores")
plt.show()

# COMMAND ----------

# MAGIC %md
# MAGIC One draft takes milliseconds, and no Spark. `model.save(folder)` keeps the model for a bot or a service.

# COMMAND ----------

draft = {"author": "user10", "text": "Which valve fits this pump?", "group": "drilling"}
display(pd.DataFrame(model.suggest(draft)))
display(pd.DataFrame(model.route(draft, top=3)))

# COMMAND ----------

# MAGIC %md
# MAGIC Many drafts go to Spark. Each sees only the history before its own time.

# COMMAND ----------

drafts = spark.createDataFrame(
    [("d1", "user10", "2026-06-01", "Which valve?"), ("d2", "user3", "2026-06-02", "A recipe for bread")],
    ["post_id", "author", "created_at", "text"],
)
suggestions = ci.suggest(model, drafts, history=data, top=3)
suggestions.orderBy("post_id", "rank").show(truncate=False)
