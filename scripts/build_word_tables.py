"""Rebuild the packaged WordNet tables and stop words from NLTK's data.

    NLTK_DATA=FOLDER python scripts/build_word_tables.py

FOLDER must hold ``corpora/wordnet`` (version 3.0) and ``corpora/stopwords`` as plain copies, not links.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from nltk.corpus import stopwords, wordnet

DATA = Path(__file__).resolve().parents[1] / "commintent_spark" / "text" / "data"
NUMBERS = pa.list_(pa.int32())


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
    write("wordnet_forms.parquet", {"form": pa.array(list(senses)), "synsets": pa.array(form_senses, NUMBERS)})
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
