"""A made-up forum: each subject has its expert, one person answers whatever comes, and news gets no reply."""

from datetime import UTC, datetime, timedelta

import numpy as np
from helpers import post

SUBJECTS = {
    "pumps": "pump valve pressure gasket impeller leak",
    "ledgers": "invoice ledger payroll audit refund budget",
    "bread": "sourdough oven flour yeast crust starter",
    "stars": "telescope orbit comet nebula eyepiece eclipse",
}
START = datetime(2024, 1, 1, tzinfo=UTC)


def forum(questions=500, seed=0):
    """Replies give their parent but no thread. Some askers have a mentor, and others thank the expert by name."""
    rng, posts = np.random.default_rng(seed), []
    for number in range(questions):
        asked, asker, name = START + timedelta(hours=4 * number), f"asker{rng.integers(40)}", f"q{number}"
        if rng.random() < 0.2:
            posts.append(post(asker, name, asked, text="Join us for the picnic on Friday", group="news"))
            continue
        subject = str(rng.choice([*SUBJECTS, "chat", "chat"]))
        words = rng.choice(SUBJECTS.get(subject, "lunch parking weather holiday printer badge").split(), 3, False)
        posts.append(post(asker, name, asked, text=f"How do I fix {' '.join(words)}?", group="help"))
        replies = [("busy", "have a look around", [])] * (subject == "chat" or rng.random() < 0.3)
        if asker.endswith("9"):
            replies = [("mentor", "I will come over", [])]
        elif subject != "chat" and rng.random() < 0.9:
            replies.append((subject, f"check the {words[0]}", []))
            replies.append((asker, "thanks", [subject]) if rng.random() < 0.7 else (asker, "still looking", []))
        for place, (author, text, mentions) in enumerate(replies, 1):
            time, parent = asked + timedelta(minutes=10 * place), posts[-1]["post_id"]
            columns = {"text": text, "group": "help", "reply_to_post": parent, "mentions": mentions}
            posts.append(post(author, f"{name}.{place}", time, **columns))
    return [{"reply_to_post": None, "mentions": []} | row for row in posts]
