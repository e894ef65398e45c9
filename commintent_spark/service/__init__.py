"""A model over HTTP. It needs no Spark."""
