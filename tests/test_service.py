"""The service, as a process on loopback and as the model within it."""

import json
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue
from urllib.parse import urlencode

import httpx2
import pytest
from forum import forum
from helpers import ROOT, contents_of, own_environment, post, write_tables
from slack_bolt import BoltRequest
from slack_sdk.signature import SignatureVerifier

import commintent_spark as ci
from commintent_spark import Suggester, UserError
from commintent_spark.engine.storage import Location
from commintent_spark.publish.folder import held
from commintent_spark.service.served_model import ServedModel

TOKEN = "a-token-for-tests-only"
SECRET = "xylophone"
# It ends an hour ago, so that drafts written now follow on from it.
_POSTS = forum(150)
_SHIFT = datetime.now(UTC) - timedelta(hours=1) - _POSTS[-1]["created_at"]
POSTS = [row | {"created_at": row["created_at"] + _SHIFT, "group_id": f"C{row['group']}"} for row in _POSTS]
END = POSTS[-1]["created_at"]
QUESTION = {"author": "asker1", "text": "Why does my pump valve leak?", "group": "help"}
AHEAD = QUESTION | {"created_at": (END + timedelta(hours=5)).isoformat()}


@pytest.fixture(scope="module")
def trained(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    ci.train(ci.read(spark, write_tables(folder / "in", posts=POSTS))).save(folder / "model")
    return folder / "model"


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "model")


@contextmanager
def serving(folder):
    words = [sys.executable, "-m", "commintent_spark", "serve", folder, "--port", "0"]
    environment = own_environment(COMMINTENT_TOKEN=TOKEN)
    with subprocess.Popen(
        words, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            first = process.stdout.readline()
            assert first.startswith("Serving on http://127.0.0.1:"), first + process.stdout.read()
            headers = {"Authorization": f"Bearer {TOKEN}"}
            with httpx2.Client(base_url=first.split()[-1], headers=headers, timeout=60, trust_env=False) as client:
                yield process, client
        finally:
            process.kill()


@pytest.fixture(scope="module")
def service(trained, tmp_path_factory):
    with serving(shutil.copytree(trained, tmp_path_factory.mktemp("served") / "model")) as (_, client):
        yield client


def message(user, minutes, text=f"the {SECRET} pump", **fields):
    """As Slack sends it."""
    ts = f"{(END + timedelta(minutes=minutes)).timestamp():.6f}"
    event = {"type": "message", "channel": "Chelp", "channel_type": "channel", "user": user, "text": text}
    event |= {"ts": ts, "event_ts": ts} | fields
    return {"type": "event_callback", "team_id": "T1", "event": {k: v for k, v in event.items() if v is not None}}


def people(rows):
    return [each["candidate"] for each in rows]


def stored(folder):
    return b"".join(contents_of(folder).values())


def test_it_gives_the_librarys_lists(service, trained):
    model = Suggester.load(trained)
    assert service.post("/route", json=AHEAD | {"top": 3}).json() == {
        "answerers": model.route(AHEAD, 3),
        "is_question": True,
    }
    assert service.post("/suggest", json=AHEAD | {"allow": ["busy"]}).json() == {
        "suggestions": model.suggest(AHEAD, allow=["busy"])
    }
    assert service.post("/suggest", json=AHEAD | {"at_least": 1}).json() == {"suggestions": []}
    assert service.get("/health").json()["tasks"] == ["mentions", "answers"]
    assert {"/suggest", "/route", "/observe", "/opt-out", "/health"} == service.get("/openapi.json").json()[
        "paths"
    ].keys()


@pytest.mark.parametrize("authorization", ["", "Bearer wrong", f"Basic {TOKEN}", "Bearer é".encode()])
def test_every_call_needs_the_token(service, authorization):
    headers = {"Authorization": authorization}
    for path in ("/suggest", "/route", "/observe", "/opt-out"):
        assert service.post(path, content="{", headers=headers).status_code == 401
    assert service.get("/health", headers=headers).json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/route", QUESTION | {"at_lest": 0.5}, 422, "at_lest"),
        ("/route", QUESTION | {"created_at": "2020-01-01"}, 400, "give the answer away"),
        ("/observe", {"author": "ada", "created_at": "soon \ud800"}, 400, "created_at"),
        ("/observe", {"type": "event_callback", "event": {"type": "message", "ts": "1"}}, 400, "no 'channel'"),
        ("/observe", {"type": "event_callback", "event": []}, 400, "not shaped"),
        ("/opt-out", {"names": [" "]}, 422, "names"),
        ("/suggest", QUESTION | {"text": "x" * 1_000_000}, 413, "Too Large"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(service, path, body, status, cause):
    response = service.post(path, content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert (response.status_code, cause in response.text) == (status, True)


def test_it_does_not_start_without_a_token_or_on_a_folder_in_use(command, folder, monkeypatch):
    monkeypatch.setenv("COMMINTENT_TOKEN", "short")
    status, said = command("serve", folder)
    assert (status, "COMMINTENT_TOKEN" in said) == (2, True)
    with closing(ServedModel(folder, ci.Settings())), pytest.raises(UserError, match="Another"):
        ServedModel(folder, ci.Settings())


def test_after_a_kill_it_has_lost_nothing_and_has_kept_and_logged_no_text(folder):
    question = message("asker3", 1)
    root = question["event"]["ts"]
    regretted = message("newcomer", 3, thread_ts=root)
    rows = [
        question,
        message("newcomer", 2, thread_ts=root, text=f"<@asker3> {SECRET}"),
        regretted,
        message(None, 4, subtype="message_deleted", deleted_ts=regretted["event"]["ts"]),
        post("busy", f"{SECRET} id", END.isoformat(), text=SECRET, thread_id=SECRET, hashtags={SECRET: 1}),
        {"src": "asker1", "dst": "newcomer", "kind": "mention", "created_at": (END + timedelta(minutes=5)).isoformat()},
    ]
    with serving(folder) as (process, client):
        assert client.post("/opt-out", json={"names": ["pumps", SECRET]}).json() == {"unmatched": [SECRET]}
        observed = [client.post("/observe", json=row).json()["observed"] for row in rows]
        assert observed == [True, True, True, False, True, True]
        assert client.post(f"/observe?{SECRET}", json=post("ada", created_at=SECRET)).status_code == 400
        before = [client.post(path, json=AHEAD | {"top": 100}).json() for path in ("/route", "/suggest")]
        process.kill()
        assert SECRET not in process.stdout.read()
    assert SECRET.encode() not in stored(folder)
    assert "pumps" not in people(Suggester.load(folder / "model.npz").route(AHEAD, 100))

    with serving(folder) as (process, client):
        for path, lists in zip(("/route", "/suggest"), before, strict=True):
            again = client.post(path, json=AHEAD | {"top": 100}).json()
            for rows in ("answerers", "suggestions") & lists.keys():
                assert again[rows] == [pytest.approx(each, abs=1e-5) for each in lists[rows]]
                assert ("newcomer" in people(again[rows]), "pumps" in people(again[rows])) == (True, False)
        assert not client.post("/observe", json=question).json()["observed"]
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0


def test_someone_who_opts_out_is_erased_from_the_folder(folder):
    with closing(ServedModel(folder, ci.Settings())) as served:
        served.observe(message("asker17", 1))
        served.observe(message("busy", 2, "ask <@asker17>"))
        assert b"asker17" in (folder / ".serve/observed.sqlite-wal").read_bytes()
        served.opt_out("asker17")
        served.erase()
        served.take_up()
        assert b"asker17" not in stored(folder)
        assert not served.observe(message("busy", 2))


def test_erasing_leaves_a_folder_that_a_training_holds_alone(folder):
    with closing(ServedModel(folder, ci.Settings())) as served, held(Location.of(folder)):
        before = (folder / "model.npz").read_bytes()
        served.opt_out("asker17")
        served.erase()
        assert (folder / "model.npz").read_bytes() == before


def test_a_newly_trained_model_is_taken_up_with_no_request_or_opt_out_lost(command, folder, tmp_path):
    exported = post("from the export", "new", END + timedelta(minutes=10), text="pump")
    archive = write_tables(tmp_path / "in", posts=[*POSTS, exported])
    with serving(folder) as (_, client):
        for event in (message("since deleted", 5), message("after the export", 15)):
            assert client.post("/observe", json=event).json()["observed"]
        client.post("/opt-out", json={"names": ["bread"]})
        assert command("train", archive, "--out", folder, "--quiet")[0] == 0
        assert b'"bread"' not in (folder / "model.npz").read_bytes().partition(b'"ids"')[2]
        # As if this had come too late for a training, which then replaces the file.
        client.post("/opt-out", json={"names": ["pumps"]})
        (folder / "model.npz").touch()
        listed, deadline = [], time.monotonic() + 120
        while "from the export" not in listed and time.monotonic() < deadline:
            listed = people(client.post("/route", json=AHEAD | {"top": 100}).raise_for_status().json()["answerers"])
            assert not {"bread", "pumps"} & set(listed)
    assert {"from the export", "after the export", "since deleted"} & set(listed) == {
        "from the export",
        "after the export",
    }


def test_a_damaged_model_does_not_replace_a_whole_one(folder):
    with closing(ServedModel(folder, ci.Settings())) as served:
        (folder / "model.npz").write_bytes(b"half a copy")
        with pytest.raises(UserError, match="damaged"):
            served.take_up()
        assert people(served.current.route(QUESTION, 1)) == ["pumps"]


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({}, True),
        ({"subtype": "file_share"}, True),
        ({"subtype": "channel_join"}, False),
        ({"type": "app_mention"}, False),
        *(({"channel_type": kind}, False) for kind in ("group", "im", "mpim", "app_home", "something new", None)),
    ],
)
def test_only_a_message_in_a_channel_known_to_be_public_counts(trained, fields, counts):
    sent = message("newcomer", 1, **fields)
    for given in (sent, sent["event"]):
        model = Suggester.load(trained)
        assert (model.observe(given), model.id_of("newcomer")) == (counts, "newcomer" if counts else None)


def test_slacks_other_events_take_posts_back_and_keep_people_up_to_date(trained):
    model, asked = Suggester.load(trained), message("asker1", 1)
    questions = len(model.memory.history.questions)
    model.observe(asked)
    model.observe(message("app", 2, bot_id="B1", thread_ts=asked["event"]["ts"]))
    model.observe({"type": "user_change", "user": {"id": "pumps", "deleted": True, "profile": {}}})
    model.observe({"type": "team_join", "user": {"id": "U9", "name": "ida", "profile": {"email": "ida@example.org"}}})
    model.observe(message("partner", 2, thread_ts=asked["event"]["ts"]) | {"is_ext_shared_channel": True})
    assert {"app", "partner", "pumps", "U9"} & set(people(model.route(AHEAD, 100))) == {"U9"}
    assert (model.id_of("ida@example.org"), len(model.memory.history.questions)) == ("U9", questions + 1)
    tombstone = {"type": "message", "subtype": "tombstone", "ts": asked["event"]["ts"]}
    model.observe(message(None, 3, subtype="message_changed", message=tombstone))
    assert len(model.memory.history.questions) == questions


@pytest.fixture
def slack_api():
    """A stand-in on loopback, and the messages that are posted to it."""
    posted = Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.path.endswith("chat.postMessage"):
                posted.put(json.loads(body))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"ok": true, "user_id": "UBOT", "bot_id": "BBOT", "team_id": "T1"}')

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", posted
        server.shutdown()


def test_the_documented_bot_speaks_only_to_a_new_public_question(folder, slack_api, monkeypatch):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/service.md").read_text(encoding="utf-8"), re.DOTALL)
    with serving(folder) as (_, client):
        variables = {"SLACK_API": slack_api[0], "SLACK_BOT_TOKEN": "xoxb-test", "SLACK_SIGNING_SECRET": "signed"}
        variables |= {"COMMINTENT_URL": str(client.base_url), "COMMINTENT_TOKEN": TOKEN}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.delenv(spelling, raising=False)
        exec(code, bot := {"__name__": "bot"})
        # So that a listener has ended when its event is acknowledged.
        bot["app"].listener_runner.process_before_response = True

        def send(body, kind="application/json"):
            now = str(int(time.time()))
            signature = SignatureVerifier("signed").generate_signature(timestamp=now, body=body)
            headers = {"content-type": kind, "x-slack-request-timestamp": now, "x-slack-signature": signature}
            assert bot["app"].dispatch(BoltRequest(body=body, headers=headers)).status == 200

        asked = message("asker1", 1, QUESTION["text"])
        unwanted = [
            message("asker2", 2, QUESTION["text"], channel_type="group"),
            message("asker2", 3, QUESTION["text"], thread_ts=asked["event"]["ts"]),
            message("asker2", 4, "Join us for pump valve day"),
        ]
        for event in (asked, asked, *unwanted):
            send(json.dumps(event))
        said = slack_api[1].get_nowait()
        assert (said["channel"], said["thread_ts"], said["text"][:8]) == ("Chelp", asked["event"]["ts"], "<@pumps>")
        assert slack_api[1].empty()
        send(urlencode({"command": "/leave", "user_id": "pumps", "team_id": "T1"}), "application/x-www-form-urlencoded")
        assert "pumps" not in people(client.post("/route", json=QUESTION).json()["answerers"])


def test_the_pages_work_offline_and_show_names_as_text(service, browser):
    service.post("/observe", json={"type": "user_change", "user": {"id": "stars", "real_name": "<b>Stella</b>"}})
    page, address, elsewhere = browser.new_page(), str(service.base_url), []
    page.route(
        lambda url: not url.startswith(address), lambda route: (elsewhere.append(route.request.url), route.abort())
    )
    page.goto(address)
    for label, value in {"Token": TOKEN, "Author": "asker1", "Text": "Which telescope shows a comet?"}.items():
        page.get_by_label(label).fill(value)
    page.get_by_role("button", name="Who will answer?").click()
    assert re.match(r"<b>Stella</b> \(\d+%\): answered", page.get_by_role("listitem").first.inner_text())
    page.get_by_role("link", name="The API").click()
    page.get_by_text("/opt-out").first.wait_for()
    assert elsewhere == []
