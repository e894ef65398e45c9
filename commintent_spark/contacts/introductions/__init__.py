"""Introductions: a mutual pairing of active strangers, with a cap for each person.

``rules`` says who takes part, and who may meet whom. ``interests`` says what any two have in common, and why.
``rounds`` asks a method for shortlists among those who still have room, and ``pairing`` chooses from them.
``tables`` and ``messages`` make the results.
"""

DEFAULT_EACH = 3
MOST_EACH = 100
