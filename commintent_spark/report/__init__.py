"""The two pages: a report that names nobody, and a search of everyone's recommendations."""
