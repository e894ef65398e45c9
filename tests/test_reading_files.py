"""One file at a time, as an executor reads it."""

import gzip
import json
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import post, records_of, write_tables
from hypothesis import given
from hypothesis import strategies as st

from commintent_spark import UserError
from commintent_spark.config import listed_opt_outs
from commintent_spark.readers import values
from commintent_spark.settings import InputSettings, PrivacySettings

MOMENT = datetime(2024, 3, 14, 15, 30, tzinfo=UTC)
CLEAN = (
    "post_id,author,created_at,text,mentions\n"
    '1234567890123456789,007,2024-03-14T15:30:00Z,"Zoë said ""hi"",\nthen left","[""NA"", ""bo""]"\n'
    "2,NA,2024-03-14T15:30:00Z,,\n"
)
EXPECTED = [
    ("1234567890123456789", "007", MOMENT, 'Zoë said "hi",\nthen left', ["NA", "bo"]),
    ("2", "NA", MOMENT, "", []),
]
FRAME = pd.DataFrame(EXPECTED, columns=["post_id", "author", "created_at", "text", "mentions"])


def posts_in(path, settings=None):
    return [tuple(record[column] for column in FRAME) for record in records_of(path, settings)]


def saved(tmp_path, content, name="posts.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        "Export of our posts\n\n" + CLEAN + ",,,,\n\n",
        CLEAN.replace("post_id,author,created_at,text", "Post ID, User ,Timestamp,Message"),
        FRAME.to_csv(sep=";"),
        FRAME.to_csv(sep="\t", index=False),
        FRAME.to_json(orient="records", lines=True),
        FRAME.to_json(orient="records", indent=2, date_format="iso"),
        FRAME.to_parquet(),
        FRAME.astype({"author": "category"}).assign(created_at=FRAME.created_at.dt.tz_localize(None)).to_parquet(),
    ],
    ids=range(12),
)
def test_a_table_as_people_save_it(tmp_path, content):
    assert posts_in(saved(tmp_path, content)) == EXPECTED


def test_gzip_and_awkward_file_names(tmp_path):
    assert posts_in(saved(tmp_path, gzip.compress(CLEAN.encode()), "_a [1] 50%.csv.gz")) == EXPECTED
    assert posts_in(saved(tmp_path, CLEAN, "a b.csv").as_uri()) == EXPECTED


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Zoë said that it's fine", "cp1252"),
        ("Привет всем. Кто знает, как настроить этот сервер после обновления?" * 5, "cp1251"),
        ("Dzień dobry, czy ktoś może wyjaśnić, dlaczego połączenie się zrywa?" * 5, "cp1250"),
    ],
    ids=range(3),
)
def test_code_pages(tmp_path, text, encoding):
    content = f'author,created_at,text\nada,2024-03-14,"{text}"\n'
    assert records_of(saved(tmp_path, content.encode(encoding)))[0]["text"] == text


def test_text_whose_encoding_is_in_doubt_is_refused(tmp_path):
    for content in (CLEAN.encode() + b"3,\xe9,2024-03-14,,\n", CLEAN.replace("Zoë", "Иван").encode("cp1251")):
        with pytest.raises(UserError, match=r"input\.encoding"):
            posts_in(saved(tmp_path, content))
    assert "Иван" in posts_in(tmp_path, {"input.encoding": "cp1251"})[0][3]


def test_a_workbook(tmp_path):
    with pd.ExcelWriter(tmp_path / "chat.xlsx") as workbook:
        pd.DataFrame({"Read me": ["Our posts"]}).to_excel(workbook, sheet_name="Notes")
        naive = FRAME.assign(created_at=FRAME.created_at.dt.tz_localize(None))
        naive.to_excel(workbook, sheet_name="March", index=False, startrow=2, startcol=1)
        pd.DataFrame({"ID": [7, 906123456789012345], "Bot": [True, False]}).to_excel(workbook, sheet_name="Users")
    *posts, bot, rounded = records_of(tmp_path / "chat.xlsx")
    assert [tuple(record[column] for column in FRAME) for record in posts] == EXPECTED
    assert (bot["user"], bot["is_bot"], rounded["row"]) == ("7", True, 3)
    assert "export ids as text" in rounded["rejected"]


def test_columns_can_be_mapped(tmp_path):
    file = saved(tmp_path, CLEAN.replace("author,created_at", "who,when"))
    with pytest.raises(UserError, match=r"(?s)no column 'author'.*no column 'created_at'.*who, when"):
        posts_in(file)
    assert posts_in(file, {"input.columns.posts": {"author": "who", "created_at": "when"}}) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "is empty"), ("\n\n", "is empty"), (b"PAR1 cut off", "cannot be read"), (b"PK\x03\x04", "is whole")],
)
def test_unusable_files_are_refused_before_spark(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        records_of(saved(tmp_path, content))


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-14 15:30",
        "2024-03-14T17:30:00+02:00",
        "2024-03-14 15:30:00 UTC",
        "2024/03/14 15:30",
        "14/03/2024 15:30",
        "3/14/2024 3:30 PM",
        "Thu Mar 14 15:30:00 +0000 2024",
        "Thu Mar 14 2024 16:30:00 GMT+0100 (Central European Standard Time)",
        "1710430200",
        "1710430200.000",
        "1710430200000",
        "1710430200000000000",
        "20240314153000",
    ],
)
def test_spellings_of_a_time(cell):
    assert values.instant(cell, InputSettings()) == MOMENT


@pytest.mark.parametrize(
    "cell", ["yesterday", "2024-13-45", "15:30", "March 2024", "45365", "0", "14 Mar 2024 10:30 EST"]
)
def test_what_is_no_time(cell):
    with pytest.raises(values.Unreadable):
        values.instant(cell, InputSettings())


def test_one_date_settles_the_order_of_its_file(tmp_path):
    records = records_of(saved(tmp_path, "author,created_at\na,03/04/2024\na,13/04/2024\na,04/13/2024\n"))
    assert [record["created_at"] and record["created_at"].month for record in records] == [4, 4, None]


def test_an_ambiguous_date_needs_a_setting():
    with pytest.raises(values.Ambiguous, match="date_order"):
        values.instant("03/04/2024", InputSettings())
    in_paris = InputSettings(date_order="day-first", timezone="Europe/Paris")
    assert values.instant("03/04/2024 02:00", in_paris) == datetime(2024, 4, 3, tzinfo=UTC)


@pytest.mark.parametrize(
    "cell", ['["a", "b c"]', "['a', 'b c']", "['a' 'b c']", "a, b c", "a;b c", "{a,b c}", "[a, b c]"]
)
def test_spellings_of_a_list(cell):
    assert values.items(cell) == ["a", "b c"]


def test_bad_rows_are_rejected_by_line_without_their_content(tmp_path):
    lines = [
        'a,2024-03-14,"two\nlines"',
        "b,SECRET,x",
        ",2024-03-14,SECRET",
        "c,2024-03-14,SECRET,x",
        "9.06E+17,2024-03-14,x",
    ]
    records = records_of(saved(tmp_path, "author,created_at,text\n" + "\n".join(lines)))
    assert [(record["row"], (record["rejected"] or "")[:18]) for record in records] == [
        (2, ""),
        (4, "created_at is not "),
        (5, "author is empty"),
        (6, "has 4 cells, but t"),
        (7, "author was rounded"),
    ]
    assert "SECRET" not in str(records)


def test_an_open_quote_stops_the_run(tmp_path):
    records = records_of(saved(tmp_path, 'author,created_at,text\na,2024-03-14,"open\nb,2024-03-14,lost\n'))
    assert "line 2: a quote is left open" in records[-1]["fatal"]


def test_ids_that_passed_through_floats(tmp_path):
    table = pa.table({"author": [1, 2, 3], "created_at": [MOMENT] * 3, "reply_to_user": [12.0, float("nan"), 9.06e17]})
    pq.write_table(table, tmp_path / "posts.parquet")
    records = records_of(tmp_path)
    assert [record["reply_to_user"] for record in records] == ["12", None, None]
    assert "export ids as text" in records[2]["rejected"]


def test_only_references_lose_a_point_zero(tmp_path):
    [record] = records_of(saved(tmp_path, "author,created_at,group,reply_to_user\n7,2024-03-14,2.0,12.0\n"))
    assert (record["group"], record["reply_to_user"]) == ("2.0", "12")


def test_an_at_sign_stays_where_it_is_part_of_an_id(tmp_path):
    cells = [["@bo"], "@bo @cy", "@bo:example.org"]
    records = records_of(write_tables(tmp_path, posts=[post("a", mentions=cell) for cell in cells]))
    assert [record["mentions"] for record in records] == [["@bo"], ["bo", "cy"], ["@bo:example.org"]]


def test_names_that_look_alike_are_alike(tmp_path):
    write_tables(tmp_path, posts=[post("a", group="cafe\u0301\xa0talk"), post("a", hashtags=["cafe\u0301"])])
    hidden, tagged = records_of(tmp_path, {"privacy.exclude_groups": "Café talk"})
    assert (hidden["dropped"], tagged["hashtags"]) == ("in an excluded group", ["café"])


def test_an_opt_out_list_saved_from_a_spreadsheet(tmp_path):
    file = saved(tmp_path, 'ada;\r\n"Byron, Ada",b7\r\n\r\n'.encode("utf-16"))
    assert listed_opt_outs(PrivacySettings(opt_out_file=str(file))) == ["ada", "Byron, Ada", "b7"]


@pytest.mark.parametrize(
    ("column", "private", "public"),
    [
        ("private", True, None),
        ("isPrivate", "yes", "0"),
        ("in_private_conversation", 1, False),
        ("visibility", "direct", "Public"),
        ("is_public", False, True),
    ],
)
def test_privacy_marks_are_honoured(tmp_path, column, private, public):
    rows = [post("hider", "1", text="SECRET", **{column: private}), post("bo", "2", **{column: public})]
    records = records_of(write_tables(tmp_path, posts=rows))
    assert [record["dropped"] for record in records] == ["private", None]
    assert "SECRET" not in str(records)
    assert "hider" not in str(records)
    assert records_of(tmp_path, {"privacy.include_private": True})[0]["text"] == "SECRET"


def test_an_unclear_privacy_mark_stops_the_run_until_mapped(tmp_path):
    write_tables(tmp_path, posts=[post("a", visibility="team")])
    assert "privacy.private_values" in records_of(tmp_path)[0]["fatal"]
    assert records_of(tmp_path, {"privacy.private_values": "team"})[0]["dropped"] == "private"
    assert records_of(tmp_path, {"privacy.public_values": "team"})[0]["author"] == "a"


def test_partition_folders_are_columns(tmp_path):
    for mark in ("true", "false"):
        (tmp_path / f"private={mark}").mkdir()
        saved(tmp_path / f"private={mark}", "author,created_at\na,2024-03-14\n", "part-0.csv")
    assert [record["dropped"] for record in records_of(tmp_path)] == [None, "private"]


def test_an_output_inside_the_input_is_not_read(tmp_path):
    saved(tmp_path, CLEAN, "march.csv")
    write_tables(tmp_path / "out", contacts=[{"user": "a", "candidate": "b"}])
    saved(tmp_path / "out", "{}", "run.json")
    assert posts_in(tmp_path) == EXPECTED


def test_an_opt_out_is_never_lost_with_a_bad_row(tmp_path):
    users = [{"user": "a", "opted_out": True, "followers": "many"}, {"user": "b", "opted_out": "maybe"}]
    assert all(record["fatal"] for record in records_of(write_tables(tmp_path, users=users)))


CELLS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12) | st.just("2024-03-14"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)
COLUMNS = st.sampled_from(["author", "created_at", "text", "mentions", "hashtags", "group", "private", "post_id"])


@given(rows=st.lists(st.dictionaries(COLUMNS, CELLS).map(json.dumps) | st.text('{}[]",:x', min_size=1), max_size=6))
def test_every_json_line_is_accounted_for(tmp_path_factory, rows):
    file = saved(tmp_path_factory.getbasetemp(), "\n".join([json.dumps(post("a")), *rows]), "posts.jsonl")
    records = records_of(file)
    assert [record["row"] for record in records] == list(range(1, len(rows) + 2))
    for record in records:
        assert [record["dropped"], record["rejected"], record["author"] and record["created_at"]].count(None) == 2


@given(st.text("0123456789-/:.+ TZeMarch", min_size=1, max_size=24))
def test_any_cell_is_a_time_in_range_or_unreadable(cell):
    try:
        time = values.instant(cell, InputSettings())
    except values.Unreadable:
        return
    assert values.EARLIEST <= time < values.LATEST
