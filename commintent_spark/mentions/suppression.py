"""The people and groups that a model goes on leaving out, without holding their names."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import blake2b

from commintent_spark.mentions.events import Event
from commintent_spark.text.markup import plain_name


@dataclass(frozen=True)
class Suppression:
    """Salted digests. They list nobody, but confirm a name to someone who holds the model and guesses it."""

    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    people: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()

    def adding(self, people: Iterable[str] = (), groups: Iterable[str] = ()) -> "Suppression":
        return replace(
            self,
            people=self.people | set(map(self._digest, people)),
            groups=self.groups | set(map(self._digest, groups)),
        )

    def has_person(self, *spellings: str | None) -> bool:
        return bool(self.people) and any(self._digest(each) in self.people for each in spellings if each)

    def has_group(self, *spellings: str | None) -> bool:
        return bool(self.groups) and any(self._digest(each) in self.groups for each in spellings if each)

    def admit(self, event: Event) -> Event | None:
        """The event without those people, or None if it is theirs or in one of those groups."""
        if self.has_person(event.author, event.dst) or self.has_group(event.group, event.group_id):
            return None
        if not self.people:
            return event
        return event._replace(
            reply_to_user=None if self.has_person(event.reply_to_user) else event.reply_to_user,
            mentions=[person for person in event.mentions or () if not self.has_person(person)],
        )

    def _digest(self, name: str) -> str:
        plain = plain_name(name).lstrip("@#").lower()
        return blake2b(plain.encode(), digest_size=12, key=self.salt.encode()).hexdigest()
