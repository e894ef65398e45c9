"""Words: terms of a text, and the likeness of tag and group names. Nothing here imports Spark."""
