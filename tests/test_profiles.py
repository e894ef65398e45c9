"""What ``users`` learns from an export, and from a table beside it."""

import pandas as pd
import pytest
from export_writers import save
from helpers import post, texts_below, write_tables

import commintent_spark as ci

MEMBERS = [
    {
        "id": "U1",
        "name": "f2023",
        "real_name": "Ada Byron",
        "tz": "Europe/London",
        "profile": {"title": "Geologist", "email": "ada@corp.example"},
    },
    {"id": "U2", "name": "ben", "profile": {"real_name": "Ben Ng"}},
    {"id": "U3", "name": "cyd", "real_name": "Cyd Oh"},
]


@pytest.fixture
def slack(tmp_path):
    folder = tmp_path / "slack"
    save(folder / "users.json", MEMBERS)
    channels = [("C1", "general", True), ("C2", "rocks", False), ("C3", "layoffs", False)]
    save(
        folder / "channels.json",
        [{"id": key, "name": name, "is_general": is_general, "members": ["U1"]} for key, name, is_general in channels],
    )
    save(folder / "groups.json", [{"id": "G1", "name": "hideout", "members": ["U1", "U2"]}])
    said = [{"user": user, "ts": f"170928726{number}.000100", "text": "hi"} for number, user in enumerate(("U2", "U3"))]
    save(
        folder / "general/2024-03-01.json",
        [*said, {"user": "U1", "ts": "1709287200.000000", "subtype": "channel_join"}],
    )
    return folder


def test_slack_gives_names_profiles_and_open_channels(spark, slack):
    data = ci.read(spark, slack, settings={"privacy.exclude_groups": "C3"})
    users = data.users.toArrow().to_pandas().set_index("user").sort_index()
    assert list(users.real_name) == ["Ada Byron", "Ben Ng", "Cyd Oh"]
    assert list(users.loc["U1", ["about", "timezone", "joined_at"]]) == [
        "Geologist",
        "Europe/London",
        pd.Timestamp("2024-03-01T10:00Z"),
    ]
    assert [sorted(own) for own in users.groups] == [["general", "rocks"], [], []]

    first = ci.recommend(data, "active", users="Ada Byron", top=1).first()
    assert (first.user_name, first.candidate_name, first.candidate_handle) == ("Ada Byron", "Ben Ng", "ben")


def test_an_hr_table_is_matched_by_handle_or_address(command, slack, tmp_path):
    hr = save(
        tmp_path / "users.csv",
        "user,email,team,manager,salary\nE7,ADA@corp.example,rocks,,91234\nben,,sales,E7,81234\nU3,,sales,,71234\n",
    )
    options = ("--method", "active", "--set", "introduce.different=team")
    assert command("introduce", slack, hr, "--out", tmp_path / "out", *options)[0] == 0
    messages = pd.read_parquet(tmp_path / "out/messages").set_index("user").message
    assert (sorted(messages.index), "• Cyd Oh" in messages["U1"]) == (["U1", "U3"], True)

    assert command("ingest", slack, hr, "--out", tmp_path / "kept", *options[2:])[0] == 0
    assert sorted(pd.read_parquet(tmp_path / "kept/users").team) == ["rocks", "sales", "sales"]
    assert [word for word in ("91234", "corp.example", "hideout") if word in texts_below(tmp_path / "kept")] == []


def test_a_model_keeps_real_names_until_an_opt_out(spark, tmp_path):
    posts = [post("u1", "1", mentions=["u2"]), post("u2", "2")]
    users = [{"user": "u2", "name": "zq", "real_name": "Zelda Quist"}]
    ci.train(ci.read(spark, write_tables(tmp_path / "in", posts=posts, users=users)), "most-mentioned").save(
        tmp_path / "model"
    )
    model = ci.Suggester.load(tmp_path / "model")
    [found] = model.suggest({"author": "u1"})
    assert (found["candidate_name"], found["candidate_handle"]) == ("Zelda Quist", "zq")
    model.opt_out("Zelda Quist")
    assert "Zelda" not in str(model.memory.people.columns)


def test_a_capacity_that_cannot_be_read_stops_the_run(spark, tmp_path):
    archive = write_tables(tmp_path, posts=[post("a")], users=[{"user": "a", "capacity": "paused"}])
    with pytest.raises(ci.UserError, match="is not a whole number from 0 up"):
        ci.read(spark, archive)
