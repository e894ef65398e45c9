"""One file at a time, as an executor reads it."""

import gzip
import json
from datetime import UTC, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import post, records_of, write_tables
from hypothesis import given
from hypothesis import strategies as st

from commintent_spark import UserError
from commintent_spark.data import times, values
from commintent_spark.settings import InputSettings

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
        FRAME.assign(created_at=FRAME.created_at.dt.as_unit("ms").astype("int64")).to_json(
            orient="records", lines=True
        ),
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
        "202403141530",
        "20240314T153000Z",
        "1710430200,000",
        "14.03.2024 15.30",
        "14.03.2024, 15.30.00",
        "14.03.2024 um 15:30 Uhr",
        "2024-03-14 15.30",
        "2024-03-14_15-30-00",
        "2024年3月14日 15:30",
        "March 14, 2024 at 3:30\u202fPM",
        "Mar 14, 2024 3.30 PM",
        "2024-03-14 10:30:00 -0500 EST",
        "2024-03-14 15:30:00.000 +0000 UTC",
        "Thu, 14 Mar 2024 08:30:00 -0700 (PDT)",
        "2024-03-14 15:30:00 (UTC)",
        "2024-03-14 17:30 (UTC+02:00)",
        "2024-03-14 16:30 Europe/Berlin",
        "2024-03-14T16:30:00+01:00[Europe/Berlin]",
    ],
)
def test_spellings_of_a_time(cell):
    assert times.instant(cell, InputSettings()) == MOMENT


@pytest.mark.parametrize(
    "cell",
    [
        "yesterday",
        "2024-13-45",
        "15:30",
        "March 2024",
        "45365",
        "0",
        "14 Mar 2024 10:30 EST",
        "2024-03-04 15:30:00 (PST)",
        "2024-03-04 15:30 (Pacific Time)",
        "1.71043E+09",
        "2024-03-04 15:30 Mars/Olympus",
    ],
)
def test_what_is_no_time(cell):
    with pytest.raises(values.Unreadable):
        times.instant(cell, InputSettings())


def test_an_abbreviation_is_read_in_the_named_zone():
    assert times.instant("2024-03-14 08:30 (PDT)", InputSettings(timezone="America/Los_Angeles")) == MOMENT


@pytest.mark.parametrize(
    "content",
    [
        "author,date,time\na,14/03/2024,3:30 PM\n",
        "author,Created At,Time\na,2024-03-14T00:00:00,15.30\n",
        "author,created_at,time\na,2024-03-14 15:30,09:00\n",
        "author,created_at,time\na,1710430200,09:00\n",
        "author,date,time\na,2024-03-14,1710430200\n",
        "author,date,time,\na,2024-03-14,14.03.2024 15:30\n",
        "author,created_at,time\na,2024-03-14 15:30,a long one\n",
    ],
)
def test_a_column_of_times_completes_only_bare_dates(tmp_path, content):
    assert records_of(saved(tmp_path, content))[0]["created_at"] == MOMENT


def test_a_time_in_the_future_is_rejected_in_any_type(tmp_path):
    soon, late = (datetime.now(UTC) + timedelta(hours=hours) for hours in (9, 25))
    pq.write_table(pa.table({"author": ["a", "b"], "created_at": [soon, late]}), tmp_path / "a.parquet")
    saved(tmp_path, f"author,created_at\na,{soon}\nb,{late}\n", "b.csv")
    assert ["future" in (record["rejected"] or "") for record in records_of(tmp_path)] == [False, True] * 2


@pytest.mark.parametrize(
    ("delimiter", "cells", "weights"),
    [
        (";", ["1.200", "2,5"], [1200, 2.5]),
        (";", ["1.200", "0.5"], [1.2, 0.5]),
        (",", ['"1,200"', "0.5"], [1200, 0.5]),
        (",", ["1.200", "3"], [1.2, 3]),
        (";", ["1.234,5", "1 200", "1.000.000"], [1234.5, 1200, 1e6]),
        (";", ["1.200", "3"], None),
        (",", ['"1,200"', "3"], None),
    ],
)
def test_a_number_takes_its_marks_from_its_column(tmp_path, delimiter, cells, weights):
    lines = [delimiter.join(row) for row in [("src", "dst", "weight"), *(("a", "b", cell) for cell in cells)]]
    records = records_of(saved(tmp_path, "\n".join(lines), "interactions.csv"))
    assert (
        [record["weight"] for record in records] == weights
        if weights
        else "thousands or decimals" in records[0]["fatal"]
    )


@pytest.mark.parametrize("footer", ["Total,,33", "Grand Total,,", "\nExported on 4 March by ada", "(2 rows)"])
def test_only_what_ends_a_table_is_its_footer(tmp_path, footer):
    records = records_of(saved(tmp_path, f"user,name,followers\ntotal,,1\nsum,Sam,2\n{footer}\n", "users.csv"))
    assert [record["user"] or record["dropped"] for record in records] == [
        "total",
        "sum",
        "totals and notes below the table",
    ]


def test_quotation_marks_in_unquoted_tab_separated_text(tmp_path):
    texts = ['"so it begins', 'and ends"', '"Hi" he said', "plain"]
    content = "author\tcreated_at\ttext\n" + "".join(f"a\t2024-03-14\t{text}\n" for text in texts)
    assert [record["text"] for record in records_of(saved(tmp_path, content))] == texts


@pytest.mark.parametrize(
    "field", [{"mentions": [{"id": 1}]}, {"hashtags": "[[a"}, {"thread_id": "9.06E+17"}, {"post_id": "x" * 2000}]
)
def test_a_malformed_optional_field_does_not_cost_its_post(tmp_path, field):
    [record] = records_of(write_tables(tmp_path, posts=[post("a", text="kept") | field]))
    assert (record["text"], record["rejected"], record["spoiled"].split()[0]) == ("kept", None, *field)


def test_one_date_settles_the_order_of_its_file(tmp_path):
    records = records_of(saved(tmp_path, "author,created_at\na,03/04/2024\na,13/04/2024\na,04/13/2024\n"))
    assert [record["created_at"] and record["created_at"].month for record in records] == [4, 4, None]


def test_an_ambiguous_date_needs_a_setting():
    with pytest.raises(values.Ambiguous, match="date_order"):
        times.instant("03/04/2024", InputSettings())
    in_paris = InputSettings(date_order="day-first", timezone="Europe/Paris")
    assert times.instant("03/04/2024 02:00", in_paris) == datetime(2024, 4, 3, tzinfo=UTC)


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
    assert (records[2]["author"], "export ids as text" in records[2]["spoiled"]) == ("3", True)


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


def test_partition_folders_are_columns(tmp_path):
    for mark in ("true", "false"):
        (tmp_path / f"private={mark}").mkdir()
        saved(tmp_path / f"private={mark}", "author,created_at\na,2024-03-14\n", "part-0.csv")
    assert [record["dropped"] for record in records_of(tmp_path)] == [None, "private"]


def test_an_output_inside_the_input_is_not_read(tmp_path):
    saved(tmp_path, CLEAN, "march.csv")
    write_tables(tmp_path / "out", contacts=[{"user": "a", "candidate": "b"}])
    manifest = {"product": "commintent", "outputs": {"contacts": {"files": ["contacts.jsonl"]}}}
    saved(tmp_path / "out", json.dumps(manifest), "run.json")
    assert posts_in(tmp_path) == EXPECTED


def test_an_opt_out_is_never_lost_with_a_bad_row(tmp_path):
    users = [{"user": 9.06e17, "opted_out": True}, {"user": "b", "opted_out": "maybe"}]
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
        time = times.instant(cell, InputSettings())
    except values.Unreadable:
        return
    assert times.EARLIEST <= time < times.LATEST
