"""Introductions: a mutual pairing of active strangers, with a cap for each person.

From the ``columns`` of users, ``rules`` says who takes part and who may meet whom, and ``interests`` what any two have
in common. ``rounds`` asks a method for shortlists among those who still have room, ``pairing`` chooses from them, and
``repair`` serves those who are left. ``tables`` and ``messages`` make the results.
"""

DEFAULT_EACH = 3
MOST_EACH = 100
