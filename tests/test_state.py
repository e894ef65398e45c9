"""What tasks share, and how they take turns."""

import logging
import threading
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pytest
from pyarrow.fs import LocalFileSystem
from scipy.sparse import csr_array

from commintent_spark.contacts.facets import Facet
from commintent_spark.engine.branches import both
from commintent_spark.engine.machine import local_cores
from commintent_spark.engine.progress import log, step
from commintent_spark.engine.scratch import Scratch
from commintent_spark.engine.state import State
from commintent_spark.engine.storage import Location
from commintent_spark.engine.tasks import run_apart

MATRIX = np.array([[0, 2.0], [1, 0], [0, 0]])


@pytest.mark.parametrize("how", [State.load, State.read])
def test_a_value_comes_back_as_it_was(tmp_path, how):
    frame, plain = pd.DataFrame({"a": [1.5], "b": ["x"]}), [None, True, (1, "é\ud800"), {3: [np.inf]}, {}]
    arrays = [MATRIX.T, np.zeros((0, 3), np.int32), np.array([True])]
    value = plain, frame, arrays, Facet(csr_array(MATRIX), pa.array(["a", None])), pa.array([], pa.string())
    found = how(State.save(value, Location.of(tmp_path / "state")))
    assert (found[0], found[1].equals(frame), found[3].names, found[4]) == (plain, True, value[3].names, value[4])
    for ours, theirs in zip([*found[2], found[3].matrix.toarray()], [*arrays, MATRIX], strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_arrays_are_mapped_and_a_write_stays_in_its_copy(tmp_path):
    state = State.save(np.arange(5), Location.of(tmp_path / "state"))
    first, second = state.load(), state.load()
    first[0] = 9
    assert (second[0], state.load()[0]) == (0, 0)
    assert state.place.path in {each.path for each in psutil.Process().memory_maps()}


def test_workers_share_one_copy_of_what_is_in_a_store(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_DIRS", f"{tmp_path},elsewhere")
    state = State.save(np.arange(5), Location(LocalFileSystem(), str(tmp_path / "state"), "s3a://bucket/state"))
    assert state.load().sum() == 10
    state.place.delete()
    assert state.load().sum() == 10


def test_a_changed_file_builds_nothing_but_our_own_data(tmp_path):
    layout = b'{"object": ["subprocess", "Popen", {"dict": [["args"], ["true"]]}]}'
    (tmp_path / "state").write_bytes(layout + len(layout).to_bytes(8))
    with pytest.raises(OSError, match="was changed"):
        State(Location.of(tmp_path / "state")).load()


def test_no_more_tasks_run_at_once_than_there_are_cores(spark):
    def work(_):
        started = time.monotonic()
        time.sleep(0.05)
        return started, time.monotonic()

    spans = [each.read() for each in run_apart(range(3 * local_cores()), work, Scratch.create(spark, None))]
    assert max(sum(start <= moment < end for start, end in spans) for moment, _ in spans) <= local_cores()


def test_two_branches_overlap_and_log_in_turn(caplog):
    second_has_spoken = threading.Event()

    def first():
        assert second_has_spoken.wait(20)
        log.warning("first")
        return 1

    def second():
        log.warning("second")
        second_has_spoken.set()
        return 2

    with caplog.at_level(logging.WARNING):
        assert both(SimpleNamespace(runs_jobs_side_by_side=True), first, second) == (1, 2)
    assert caplog.messages == ["first", "second"]
    with pytest.raises(ZeroDivisionError):
        both(SimpleNamespace(runs_jobs_side_by_side=True), int, lambda: 1 / 0)


def test_when_one_branch_fails_the_other_stops_before_its_next_step():
    engine, steps = SimpleNamespace(runs_jobs_side_by_side=True), []

    def endless():
        while True:
            with step(engine, "Working"):
                time.sleep(0.01)
                steps.append(threading.current_thread())

    def failing():
        while not steps:
            time.sleep(0.01)
        raise ValueError("failed")

    with pytest.raises(ValueError, match="failed"):
        both(engine, failing, endless)
    assert not steps[0].is_alive()
