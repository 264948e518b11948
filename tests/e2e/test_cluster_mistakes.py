"""Daemons of a cluster whose configurations differ or change, and a founding that goes wrong."""

import json

import pytest
from cluster_support import (
    SHORT_LEASE,
    Brokers,
    Market,
    Node,
    assert_is_tail,
    cluster_table,
    count_signals,
    end,
    overrun_the_log,
    pair,
    send,
    stored_checkpoint,
    stored_signals,
)
from support import PATIENCE, assert_same_files


@pytest.fixture
def market():
    with Market(4000) as session:
        yield session


def take_subject(brokers, subject):
    brokers.ask(lambda jetstream: jetstream.add_stream(name="other", subjects=[subject]))


def free_subject(brokers):
    async def delete(jetstream):
        names = [stream.config.name for stream in await jetstream.streams_info()]
        return "other" not in names or await jetstream.delete_stream("other")

    brokers.ask(delete)


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_founder_that_loses_its_lease_stands_by(tapewarp, brokers, market, is_killed):
    a, b = pair(tapewarp, brokers, market)
    take_subject(brokers, "$O.tapewarp_desk.>")
    a.start(until="waiting for the cluster's store of checkpoints")
    a.daemon.kill() if is_killed else a.pause()
    free_subject(brokers)
    b.set_keys(lease=SHORT_LEASE).lead()
    a.start() if is_killed else a.resume()
    a.daemon.wait_for_log("standing by")
    send(market, 600, a, b)
    end(market, a, b)
    assert_same_files(a.files(), b.files())


def test_the_leader_puts_back_a_checkpoint_that_was_overwritten(tapewarp, brokers, market):
    a, b = pair(tapewarp, brokers, market, recording={"checkpoint": "1h"})
    a.lead()
    shared = brokers.ask(stored_checkpoint)

    async def overwrite(jetstream):
        return await (await jetstream.object_store("tapewarp_desk")).put("checkpoint", b"of another run")

    brokers.ask(overwrite)
    b.stand_by()
    assert brokers.ask(stored_checkpoint) == shared


def test_a_mistyped_name_gives_a_run_no_second_leader(tapewarp, brokers, market):
    a, b = pair(tapewarp, brokers, market)
    a.lead(), b.stand_by()
    send(market, 300, a, b)
    b.daemon.stop()
    assert b.set_keys(name="dsk").start().daemon.process.wait(PATIENCE) == 2
    assert "belongs to the cluster 'desk', which a still leads" in b.daemon.log
    streams = brokers.ask(lambda jetstream: jetstream.streams_info())
    assert not [stream for stream in streams if "dsk" in stream.config.name]
    b.set_keys().stand_by()
    send(market, 300, a, b)
    end(market, a, b)
    assert_same_files(b.files(), a.files())


@pytest.mark.parametrize("change", [{"name": "anew"}, {"signals": "prod.signals"}])
def test_signals_go_on_in_their_stream_after_a_new_name_or_subject(tapewarp, brokers, market, change):
    a = Node(tapewarp, brokers, "a", market.feed(), signals="desk.signals").lead()
    send(market, 600, a)
    stored_signals(brokers, 1)
    a.daemon.kill()
    a.set_keys(lease=SHORT_LEASE, **change).lead()
    send(market, 600, a)

    def with_new_signals():
        stored = stored_signals(brokers, 1)
        return json.loads(stored[-1].data)["time"] > "2025-01-06T14:33" and stored

    messages = a.daemon.wait_for(with_new_signals, "the signals of the later trades")
    assert [json.loads(message.data)["position"] for message in messages] == list(range(len(messages)))
    assert messages[-1].subject.startswith(change.get("signals", "desk.signals"))


def test_signals_that_cannot_be_stored_show_in_health(tapewarp, brokers, market):
    take_subject(brokers, "desk.signals.>")
    a = Node(tapewarp, brokers, "a", market.feed(), signals="desk.signals").lead()
    send(market, 600, a)
    a.wait_for_health(503, "s for their stream")
    a.daemon.wait_for_log("the stream other has the subject desk.signals")
    free_subject(brokers)
    assert stored_signals(brokers, count_signals(a.files()))
    a.wait_for_health(200, "ok\n")


def test_only_the_leader_sets_the_size_of_the_log(tapewarp, brokers, market):
    async def size(jetstream):
        return (await jetstream.stream_info("tapewarp_desk_log")).config.max_bytes

    a, b = pair(tapewarp, brokers, market, log_size="5MB")
    a.lead(), b.set_keys(log_size="64kB").stand_by()
    assert brokers.ask(size) == 5_000_000
    a.daemon.stop()
    b.daemon.wait_for(lambda: brokers.ask(size) == 64_000, "the new leader's size")


def test_a_standby_sets_aside_the_files_of_frames_that_its_configuration_lacks(tapewarp, brokers):
    with Market(20_000) as market:
        a, b = pair(tapewarp, brokers, market, log_size="64kB")
        a.lead(), b.stand_by()
        a.daemon.reload(a.config + '[frames.more]\nevery = "trade"\nvalues.p = "price"\n')
        b.daemon.wait_for_log("the leader's formulas have changed")
        send(market, 100, a)
        b.daemon.wait_for_rows("more.csv", 100)
        b.daemon.stop()
        (b.program.folder / "tapes/alerted").write_bytes(b"")
        overrun_the_log(brokers, market, a)
        b.start(until="cannot be continued").catch_up(a)
        send(market, 300, a)
        b.catch_up(a)
        end(market, a, b)
    assert_is_tail(b.files(), a.files())
    left = {path.name for path in b.program.folder.glob("tapes/until-*/*")}
    assert {"sent", "written", "alerted"} <= left


def test_a_standby_warns_of_a_feed_that_it_lacks(tapewarp, brokers, market):
    a, b, c = (Node(tapewarp, brokers, name, market.feed()) for name in "abc")
    b.feed = b.feed.replace("feeds.us", "feeds.nasdaq")
    a.lead(), b.stand_by(), c.stand_by()
    send(market, 300, a, b, c)
    b.daemon.stop(), c.daemon.stop()
    assert b.daemon.log.count("the leader has the itch feed us, which this configuration lacks") == 1
    assert "configuration lacks" not in c.daemon.log


def test_a_log_that_is_not_on_all_servers_is_named(tapewarp, market):
    with Brokers(tapewarp, 3) as brokers:
        a, b = pair(tapewarp, brokers, market)
        a.cluster = cluster_table(brokers.ports[:1])
        a.lead(), b.stand_by()
        assert "is kept on only 1 of the 3 servers" in b.daemon.log

        c = Node(tapewarp, brokers, "c", market.feed())
        c.cluster = cluster_table([*brokers.ports, brokers.link(brokers.ports[0]).port], name="four")
        c.start(until="all 4 servers must be up")
