"""``run`` and ``demo``, and their two pages in a browser."""

import re
import shutil

import pandas as pd
import pytest
from forum import forum
from helpers import contents_of, post, texts_below, write_tables
from playwright.sync_api import expect

import commintent_spark as ci
from commintent_spark.cli import main
from commintent_spark.report.people import people_page


@pytest.fixture(scope="module")
def demo(spark, tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    assert (
        main(["demo", "--out", str(out), "--set", "privacy.opt_out=user77", "--set", "suggest.allow=user1,user2"]) == 0
    )
    return out


@pytest.fixture
def visit(browser):
    """Opens a file in Chromium, and afterwards checks that it logged nothing and fetched nothing."""
    page, noise = browser.new_page(viewport={"width": 375, "height": 700}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happened: noise.append(happened))
    page.on("request", lambda request: request.is_navigation_request() or noise.append(request.url))

    def open_file(file):
        page.goto(file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        return page

    yield open_file
    assert noise == []


def test_the_report_opens_offline_and_names_nobody(demo, visit):
    page = visit(demo / "report.html")
    expect(page.locator("header")).to_contain_text("synthetic")
    expect(page.locator("section").first).to_contain_text("New contacts are best predicted by")
    expect(page.locator(".gap")).to_contain_text("needs a follows table")
    assert page.locator("svg").count() > 20
    assert re.findall(r"user\d+", (demo / "report.html").read_text()) == []
    cited = set(page.locator(".source code").all_inner_texts())
    assert cited == {f"tables/{table.name}" for table in (demo / "tables").iterdir()}


def test_the_search_shows_a_persons_list(demo, visit):
    page = visit(demo / "people.html")
    page.get_by_label("Find a person").fill("@USER25")
    own = pd.read_parquet(demo / "contacts").query("user == 'user25'")
    expect(page.locator("#person h2")).to_have_text("user25")
    expect(page.locator("#person li bdi")).to_have_text(list(own.candidate))
    expect(page.locator("#person li p")).to_have_text(list(own.reason))
    page.locator("#person button").first.click()
    expect(page.locator("#person h2")).to_have_text(own.candidate.iloc[0])
    page.get_by_label("Find a person").fill("user77")
    expect(page.get_by_role("status")).to_contain_text("Nobody")


def test_names_and_tags_stay_text(spark, visit, tmp_path):
    odd = "</script><!--<img src=x onerror=alert(1)> Zoë 数"
    rows = [("__proto__", odd, "b", odd, 1, f"you both use #{odd}"), ("b", None, "__proto__", odd, 1, "")]
    contacts = spark.createDataFrame(
        rows, "user string, user_name string, candidate string, candidate_name string, rank int, reason string"
    )
    contacts = contacts.selectExpr("*", "IF(user = 'b', NULL, 'f2023') AS user_handle")
    (tmp_path / "people.html").write_text(people_page(contacts), encoding="utf-8")
    page = visit(tmp_path / "people.html")
    page.get_by_label("Find a person").fill("@f2023")
    expect(page.locator("#person h2 bdi")).to_have_text(odd)
    page.get_by_label("Find a person").fill("zoe")
    expect(page.locator("#person h2 bdi")).to_have_text(odd)
    expect(page.locator("#person li p")).to_have_text(f"you both use #{odd}")
    assert page.locator("img").count() == 0


def test_a_run_also_introduces_people_and_routes_open_questions(command, tmp_path):
    posts = forum(260)
    posts.append(post("asker1", "open", posts[-1]["created_at"], text="Why does the pump valve leak?", group="help"))
    out = tmp_path / "out"
    assert (
        command("run", write_tables(tmp_path / "in", posts=posts), "--out", out, "--set=privacy.opt_out=busy")[0] == 0
    )
    answerers = pd.read_parquet(out / "answerers")
    assert answerers.query("post_id == 'open'").candidate.iloc[0] == "pumps"
    assert set(pd.read_parquet(out / "messages").user) == set(pd.read_parquet(out / "introductions").user) != set()
    assert "Answers are best predicted by" in (out / "report.html").read_text(encoding="utf-8")
    assert '"busy"' not in texts_below(out).replace("'", '"')


def test_the_runs_model_can_be_used_and_saved_in_place(demo):
    assert not any(b'"user77"' in content for content in contents_of(demo).values())
    model = ci.Suggester.load(demo / "model")
    assert {each["candidate"] for each in model.suggest({"author": "user25"})} == {"user1", "user2"}
    model.save(demo / "model")


def test_a_thin_archive_gets_reasons_for_each_gap_and_no_stale_output(command, demo, tmp_path):
    out = shutil.copytree(demo, tmp_path / "out")
    status, printed = command("run", write_tables(tmp_path / "archive", posts=[post("ann"), post("bob")]), "--out", out)
    assert (status, "could not be tested" in printed) == (0, True)
    report = (out / "report.html").read_text()
    assert [
        text for text in ("there is no network", "No event is dated before", "has no mentions") if text not in report
    ] == []
    assert {file.parts[:2][-1] for file in contents_of(out) if file.parts[0] in ("model", "tables")} == {
        "network_summary",
        "people",
        "activity_distribution",
        "activity_by_degree",
    }
    assert command("demo", "--out", out)[0] == 2
