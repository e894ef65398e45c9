"""Inner loops: arrays in, arrays out. Nothing here imports Spark."""
