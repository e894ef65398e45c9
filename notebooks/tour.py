# Databricks notebook source
# MAGIC %md
# MAGIC # Whom should each person meet?
# MAGIC
# MAGIC This needs a dedicated cluster with the commintent wheel and the Maven library
# MAGIC `io.graphframes:graphframes-spark4_2.13:0.12.3`. It uses a synthetic community; for your own,
# MAGIC use `ci.read(spark, "table:main.chat.posts", settings=settings)`.

# COMMAND ----------

import commintent_spark as ci

spark = ci.start_spark()  # the notebook's own session

# On a cluster, name a folder that every executor can reach, such as "dbfs:/tmp/commintent".
settings = {"engine.scratch": None}

data = ci.from_tables(posts=ci.generate(spark, posts=5_000, users=300), settings=settings)
print(data.audit)

# COMMAND ----------

# MAGIC %md
# MAGIC Each person's five best strangers, and why.

# COMMAND ----------

contacts = ci.recommend(data, top=5)
contacts.where("user = 'user10'").orderBy("rank").show(truncate=False)

# COMMAND ----------

# MAGIC %md
# MAGIC What a simple baseline makes of the same pairs.

# COMMAND ----------

second_opinion = ci.score_pairs(data, contacts.where("user = 'user10'"), "adamic-adar")
second_opinion.orderBy("score", ascending=False).show(truncate=False)
