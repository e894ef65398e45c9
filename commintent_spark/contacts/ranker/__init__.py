"""The learned ranker for new contacts.

Spark sums the history up by period (``periods``). For each of a few cut-offs, one task turns the sums before it into
matrices (``evidence``), shortlists and describes strangers (``shortlists``), and labels them from the period after it
(``training``). Models fitted to those lists then rank the shortlists of the whole history (``method``).
"""
