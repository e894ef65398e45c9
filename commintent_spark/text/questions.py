"""Telling a request for help from an announcement. Beyond the question mark, the cues are English."""

import regex

from commintent_spark.text import markup

_MOST_CHARACTERS, _OPENING = 5_000, 300
# Not one that starts a word, as in R's ?help, or that stands for a character which an old mailer lost.
_QUESTION_MARK = regex.compile(r"(?<=[\w)\]\"'\u2019\u201d*] ?)\?{1,3}(?![\w?=])|[？؟¿]")
_SEEKS_HELP = regex.compile(
    r"""\b(?:
    how\ (?:to|(?:do|can|could|should|would|does)\ (?:i|we|you|one))
    | (?:can|could|would|does|did|has|is)\ (?:any|some)\ ?(?:one|body)
    | (?:any|some)\ ?(?:one|body)\ (?:knows?|help|else|faced|seen|tried)
    | (?:is|are)\ there\ (?:a|an|any|some) | is\ it\ possible | (?:can|could)\ you\ (?:please|help|tell|explain)
    | (?:please|pls|need|needs|needed|any|some|for)
      \ (?:help|advice|advise|guidance|assistance|ideas?|pointers?|suggestions?)
    | help\ (?:me|with|needed|please) | i(?:\ am|'m|\ was)?\ wonder(?:ing)? | (?:a|quick|my)\ (?:question|doubt)
    | (?:i|we)(?:\ am|'m|m|\ are|'re|\ was|'ve\ been|\ have\ been)
      \ (?:trying|getting|facing|having|stuck|struggling|unable|not\ able)
    | i\ (?:can't|cannot|can\ not|couldn't|don't\ (?:know|understand))
    | (?:would\ like|want|wanted)\ to\ (?:know|ask|check)
    | (?:getting|get|got|facing|gives|throws)\ (?:\w+\ ){0,3}(?:error|exception|issue)
    | (?:not|doesn't|isn't|stopped)\ work(?:ing)? | (?:fails?|failed|failing)\ (?:to|with) | thanks\ in\ advance
    )\b""",
    regex.VERBOSE,
)
_ANNOUNCES = regex.compile(
    r"""<!(?:channel|here|everyone)|(?<!\w)@(?:channel|here|everyone|all)\b|\[(?:ann\w*|jobs?|cfp)\]|\b(?:
    announc(?:ing|ement)
    | (?:happy|pleased|excited|glad|proud|thrilled|delighted|like)\ to\ (?:announce|share|introduce)
    | (?:is|are)\ now\ (?:available|out|live|open) | (?:has\ been|is|just)\ released | \d\ released | new\ release
    | we(?:\ are|'re)\ hiring | job\ (?:opening|posting|offer|opportunity)
    | call\ for\ (?:papers|abstracts|proposals|speakers)
    | register\ (?:now|here|today|at) | registration\ is | join\ us | save\ the\ date | reminder | webinar | meetup
    )\b""",
    regex.VERBOSE,
)


def is_a_question(text: str) -> bool:
    """Whether it asks, or tells of trouble, more than it announces.

    >>> [is_a_question(text) for text in ("Which pump fits?", "I am stuck on this valve", "Lunch is at noon")]
    [True, True, False]
    >>> is_a_question("Curious about pumps? Join us on Friday!")
    False
    """
    own = markup.own_words(text[:_MOST_CHARACTERS]).lower().replace("\u2019", "'")
    # Announcements ask rhetorical questions, and signatures advertise, so only an opening cue settles it.
    if (announces := _ANNOUNCES.search(own)) and announces.start() < _OPENING:
        seeks = _SEEKS_HELP.search(own)
        return bool(seeks and seeks.start() < announces.start())
    asks = bool(_QUESTION_MARK.search(own)) + len(_SEEKS_HELP.findall(own))
    return asks > bool(announces)
