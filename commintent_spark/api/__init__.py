"""The Python calls. They use the caller's session and change none of its settings."""
