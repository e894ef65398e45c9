"""Rebuild the packaged WordNet tables and stop words from NLTK's data.

    NLTK_DATA=FOLDER python scripts/build_word_tables.py

FOLDER must hold ``corpora/wordnet`` (version 3.0) and ``corpora/stopwords`` as plain copies, not links.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from nltk.corpus import stopwords, wordnet

DATA = Path(__file__).resolve().parents[1] / "commintent_spark" / "text" / "data"
NUMBERS = pa.list_(pa.int32())
PARTS = {"n": "noun", "v": "verb", "a": "adjective", "s": "adjective", "r": "adverb"}


def spellings() -> list[str]:
    """Every string that ``wordnet.synsets`` could resolve, so that look-ups need no morphology."""
    forms = set()
    for pos, irregular_file in {"n": "noun.exc", "v": "verb.exc", "a": "adj.exc", "r": "adv.exc"}.items():
        forms |= {line.split()[0] for line in wordnet.raw(irregular_file).splitlines()}
        for lemma in wordnet.all_lemma_names(pos):
            rules = wordnet.MORPHOLOGICAL_SUBSTITUTIONS[pos]
            forms |= {lemma, *(lemma.removesuffix(base) + ending for ending, base in rules if lemma.endswith(base))}
    # Look-ups turn hyphens into underscores, so a hyphenated form is never asked for.
    return sorted(form for form in forms if "-" not in form)


def part_of_speech(form: str, synsets: list[Any]) -> str:
    """That of most of its uses in WordNet's tagged texts, where each sense counts once more."""
    uses: Counter[str] = Counter()
    for synset in synsets:
        spellings = {form, wordnet.morphy(form, synset.pos().replace("s", "a"))}
        own = [lemma for lemma in synset.lemmas() if lemma.name().lower() in spellings]
        part = "name" if synset.instance_hypernyms() and synset.lexname() == "noun.person" else PARTS[synset.pos()]
        uses[part] += 1 + sum(lemma.count() for lemma in own)
    # The counts of a verb are of all its forms, and would hide a noun such as "computing".
    return "noun" if form.endswith("ing") and uses["noun"] else max(sorted(uses, key="noun".__ne__), key=uses.get)


def write(name: str, columns: dict[str, pa.Array]) -> None:
    encodings = {
        f"{column}.list.element": "DELTA_BINARY_PACKED" for column, values in columns.items() if values.type == NUMBERS
    }
    pq.write_table(
        pa.table(columns),
        DATA / name,
        compression="zstd",
        compression_level=19,
        use_dictionary=False,
        column_encoding=encodings | {"form": "DELTA_BYTE_ARRAY"},
    )


def main() -> None:
    if wordnet.get_version() != "3.0":
        raise SystemExit(f"WordNet 3.0 is needed, but NLTK found {wordnet.get_version()}.")
    senses = {form: found for form in spellings() if (found := wordnet.synsets(form))}
    synset_numbers: dict[Any, int] = {}
    lemma_numbers: dict[str, int] = {}

    def numbered(keys: Iterable[Any], numbers: dict[Any, int]) -> list[int]:
        return sorted({numbers.setdefault(key, len(numbers)) for key in keys})

    def lemmas(synsets: Iterable[Any]) -> list[int]:
        return numbered(sorted(name.lower() for synset in synsets for name in synset.lemma_names()), lemma_numbers)

    form_senses = [numbered(found, synset_numbers) for found in senses.values()]
    parts = pa.array(map(part_of_speech, senses, senses.values()))
    write(
        "wordnet_forms.parquet",
        {"form": pa.array(list(senses)), "synsets": pa.array(form_senses, NUMBERS), "part": parts},
    )
    write(
        "wordnet_synsets.parquet",
        {
            "synonyms": pa.array([lemmas([synset]) for synset in synset_numbers], NUMBERS),
            "hypernyms": pa.array([lemmas(synset.hypernyms()) for synset in synset_numbers], NUMBERS),
            "hyponyms": pa.array([lemmas(synset.hyponyms()) for synset in synset_numbers], NUMBERS),
        },
    )
    (DATA / "LICENSE.wordnet").write_text(wordnet.license(), encoding="utf-8")
    (DATA / "stop_words.txt").write_text("\n".join(sorted(stopwords.words("english"))) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
