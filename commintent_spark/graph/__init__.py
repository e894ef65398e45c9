"""The contact graph, on GraphFrames."""
