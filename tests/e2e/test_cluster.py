"""A leader and its standbys, with one real server."""

import json
import os
import signal
import subprocess
import threading
import time

import pandas as pd
import pytest
from cluster_support import (
    CLOCK,
    SHORT_LEASE,
    SIGNALS,
    Brokers,
    Listener,
    Market,
    Node,
    alone,
    assert_is_tail,
    cluster_table,
    count_signals,
    end,
    log_state,
    overrun_the_log,
    pair,
    send,
    stop_reference,
    stored_checkpoint,
    stored_signals,
    wait_for_files,
)
from daemon_support import STDIN, record, wait_until
from support import EVERY_TRADE, PATIENCE, ROOT, assert_same_files
from test_webhook import SIGNED, Receiver
from venue_support import Exchange


@pytest.fixture
def market():
    with Market(4000) as session:
        yield session


def test_a_standby_is_silent_until_it_takes_over(tapewarp, brokers, market, context):
    a, b = pair(tapewarp, brokers, market)
    reference = alone(tapewarp, brokers, market)
    a.lead(), b.stand_by()
    with Listener(context, a.endpoint) as first, Listener(context, b.endpoint) as second:
        send(market, 600, a, b)
        wait_until(lambda: first.signals, "the signals")
        assert not second.signals
        assert {status["role"] for status in second.statuses} == {"standby"}
        a.wait_for_health(200, "ok\nleader: lease of a ")
        b.wait_for_health(200, "ok\nstandby: lease of a ")
        assert a.metric('cluster_role{role="leader"}') == b.metric('cluster_role{role="standby"}') == 1
        assert a.metric("cluster_appends_total") > 0
        assert b.metric("cluster_sequence") > 0
        top = tapewarp.start("top", b.endpoint)
        assert any(b"standby b: lease of a" in line for line in top.stdout)

        market.is_flowing = True
        a.daemon.stop()
        b.daemon.wait_for_log("leading the cluster, as b")
        send(market, 600, b)
        files = stop_reference(market, reference)
        wait_for_files(b, files)

        def fresh():
            return [json.loads(text) for _, text in first.signals + second.signals if '"repeat"' not in text]

        wait_until(lambda: len(fresh()) >= count_signals(files), "the signals")
        wait_until(lambda: second.statuses[-1]["role"] == "leader", "a heartbeat")
    assert len({signal["run"] for signal in fresh()}) == 1
    assert [signal["position"] for signal in fresh()] == list(range(count_signals(files)))


def test_nothing_is_published_or_taped_before_the_log_has_it(tapewarp, brokers, market, context):
    a = Node(tapewarp, brokers, "a", market.feed(), lease=SHORT_LEASE).lead()
    with Listener(context, a.endpoint) as listener:
        brokers.kill(0)
        market.advance(600)
        a.wait_for_health(503, "the cluster's log has not answered")
        assert not listener.signals
        assert a.program("ticks", "tapes").table().empty
        brokers.start(0)
        a.daemon.wait_for_rows("tick.csv", market.sent)
        wait_until(lambda: listener.signals, "the signals")
    brokers.kill(0)
    a.daemon.process.terminate()
    assert a.daemon.process.wait(PATIENCE) == 1
    assert "stopped while the cluster's log could not be written" in a.daemon.log


def test_one_that_is_late_or_far_behind_starts_from_a_checkpoint(tapewarp, brokers):
    with Market(20_000) as market:
        a, b = pair(tapewarp, brokers, market, log_size="64kB", recording={"checkpoint": "1h"})
        a.lead()
        overrun_the_log(brokers, market, a)
        assert brokers.ask(log_state).bytes <= 64_000
        b.stand_by().catch_up(a)
        assert "joining from the cluster's checkpoint" in b.daemon.log
        b.daemon.stop()
        earlier = b.files()

        overrun_the_log(brokers, market, a)
        b.start(until="cannot be continued")
        b.catch_up(a)
        send(market, 300, a)
        b.catch_up(a)
        end(market, a, b)
        assert brokers.ask(stored_checkpoint).startswith(b"\x89TWCKPT\n")
    assert_is_tail(b.files(), a.files())
    asides = b.program.folder.glob("out/until-*")
    assert earlier in [{path.name: path.read_bytes() for path in aside.iterdir()} for aside in asides]
    assert list(b.program.folder.glob("tapes/until-*/*.tape"))
    replay = b.program.replay("tapes", "--out", "replayed", config=SIGNALS)
    assert "cold" not in replay.stderr
    assert (b.program.folder / "replayed/tick.csv").read_bytes() == b.files()["tick.csv"]
    since = b.table("tick.csv").time.iloc[-100]
    warm = b.program.files("tapes", "--from", since, "--warm", config=SIGNALS)
    assert warm["tick.csv"].splitlines()[1:] == b.files()["tick.csv"].splitlines()[-100:]


def test_a_warm_up_and_a_reload_reach_the_standby_and_outlast_the_leader(tapewarp, market):
    # Small messages, so that the reload's state takes several.
    with Brokers(tapewarp, settings="max_payload: 2048\n") as brokers:
        formulas = 'warmup = ["../history.csv"]\n' + SIGNALS
        tapewarp(
            "synth", "--symbols", 8, "--ticks", 500, "--start", "2025-01-06T14:00:00Z", "-o", "history.csv"
        )
        a, b = pair(tapewarp, brokers, market, formulas=formulas)
        a.lead(), b.stand_by()
        send(market, 500, a, b)
        a.formulas += 'signals.high = "price > median(price, 20)"\n'
        a.daemon.reload(a.config)
        send(market, 500, a, b)
        b.daemon.kill()
        a.daemon.kill()
        b.set_keys(lease=SHORT_LEASE).lead()
        assert "the cluster's formulas apply" in b.daemon.log
        a.stand_by()
        send(market, 500, a, b)
        end(market, a, b)
    assert_same_files(b.files(), a.files())
    assert b",high\n" in b.files()["signals.csv"]
    replayed = a.program.files("tapes", config=a.formulas)
    assert replayed["tick.csv"] == b.files()["tick.csv"]


def test_a_recording_founds_a_cluster_and_no_other_can_join_it(tapewarp, brokers, market):
    a, b = pair(tapewarp, brokers, market)
    reference = alone(tapewarp, brokers, market)
    tables = [node.cluster for node in (a, b)]
    for node in (a, b):
        node.cluster = ""
        node.lead()
    send(market, 500, a, b)
    for node, table in zip((a, b), tables, strict=True):
        node.daemon.stop()
        node.cluster = table
    a.lead()
    b.start()
    assert b.daemon.process.wait(PATIENCE) == 2
    assert "holds the run" in b.daemon.log
    c = Node(tapewarp, brokers, "c", market.feed()).stand_by()
    send(market, 1000, a)
    wait_for_files(a, stop_reference(market, reference))
    end(market, a, c)
    assert_is_tail(c.files(), a.files())


def test_a_standby_takes_up_new_feeds_on_a_hangup(tapewarp, brokers, market):
    a, b = pair(tapewarp, brokers, market)
    a.lead(), b.stand_by()
    send(market, 300, a, b)
    market.lines.pop()
    b.feed = market.feed()
    b.daemon.reload(b.config)
    b.daemon.wait_for_log("standing by", 2)
    a.daemon.stop()
    b.daemon.wait_for_log("running, and")
    send(market, 300, b)


def hand_over_until_gapless(a, b, is_gapless):
    """A hand-over has only seconds. On a machine that stalls it leaves a gap, and is tried again."""
    a.lead()
    for _ in range(8):
        b.stand_by().catch_up(a)
        if is_gapless(a, b):
            return
        a, b = b, a
    pytest.fail("every hand-over left a gap")


def test_a_hand_over_leaves_no_gap_on_a_venue_that_cannot_resend(tapewarp, brokers):
    formulas = f'grace = "1s"\n{EVERY_TRADE}[frames.s1]\nevery = "1s"\nvalues.volume = "volume"\n'
    with Exchange("bybit") as exchange:

        def trade_until(condition):
            def after_a_trade():
                exchange.broadcast(exchange.happen("A", at=time.time_ns() // 10**6))
                return condition()

            wait_until(after_a_trade, "the next step")

        def is_gapless(old, new):
            def volumes_since(moment):
                bars = new.table("s1.csv")
                return bars.volume[pd.to_datetime(bars.time, utc=True) > moment]

            began = pd.Timestamp.now("UTC")
            trade_until(lambda: volumes_since(began).notna().any())
            first_bar, first_trade = volumes_since(began).first_valid_index(), len(exchange.trades)
            old.daemon.process.terminate()
            trade_until(lambda: new.leads)
            old.wait()
            taken_over = pd.Timestamp.now("UTC")
            trade_until(lambda: len(volumes_since(taken_over)) > 1)
            prices = new.table("tick.csv").price.tolist()
            assert prices == sorted(set(prices))
            has_all_trades = set(range(first_trade, prices[-1])) <= set(prices)
            return has_all_trades and volumes_since(began).loc[first_bar:].notna().all()

        # With a url of its own and no rest_url, it fetches nothing.
        feed = f'[feeds.venue]\ntype = "bybit"\nurl = "{exchange.url}"\nsymbols = ["A"]\nquotes = false\n'
        hand_over_until_gapless(*(Node(tapewarp, brokers, name, feed, formulas) for name in "ab"), is_gapless)


def test_a_hand_over_leaves_no_gap_on_itch_without_requests(tapewarp, brokers):
    with Market(50_000) as market:

        def trades_of(node):
            """By their numbers."""
            times = pd.to_datetime(node.table("tick.csv").time, utc=True)
            return ((times - pd.Timestamp("2025-01-06T14:30Z")) // pd.Timedelta("200ms")).tolist()

        def is_gapless(old, new):
            first = market.sent + 1
            market.is_flowing = True
            old.daemon.stop()
            new.daemon.wait_for_log("running, and")
            market.pause()
            market.advance(100)
            new.daemon.wait_for(lambda: market.sent in trades_of(new), "the last trade")
            trades = trades_of(new)
            assert trades == sorted(set(trades))
            return set(range(first, market.sent)) <= set(trades)

        a, b = (Node(tapewarp, brokers, name, market.feed(requests=False)) for name in "ab")
        hand_over_until_gapless(a, b, is_gapless)


def test_signals_go_to_a_subject_for_each_name_and_symbol(tapewarp, brokers, context):
    with Exchange("bybit") as exchange:
        feed = f'[feeds.venue]\ntype = "bybit"\nurl = "{exchange.url}"\nsymbols = ["A"]\nprefix = "x.y/"\n'
        a = Node(
            tapewarp, brokers, "a", feed + "quotes = false\n", EVERY_TRADE, signals="desk.signals"
        ).lead()
        exchange.wait_for_connections(1)
        with Listener(context, a.endpoint) as listener:
            exchange.trade("AAA")
            wait_until(lambda: len(listener.signals) == 3, "the signals")
    messages = stored_signals(brokers, 3)
    a.daemon.wait_for(lambda: a.metric("cluster_unstored_signals") == 0, "the receipt")

    async def fetch(jetstream):
        return await (await jetstream.pull_subscribe("desk.signals.seen.*", "mine")).fetch(1)

    assert brokers.ask(fetch)[0].data in [message.data for message in messages]
    run = json.loads(messages[0].data)["run"]
    assert [message.data.decode() for message in messages] == [text for _, text in listener.signals]
    assert {message.subject for message in messages} == {"desk.signals.seen.x%2Ey%2FA"}
    assert [message.headers["Nats-Msg-Id"] for message in messages] == [f"{run}-{n}" for n in range(3)]


def test_only_the_leader_posts_to_the_webhook(tapewarp, brokers, market):
    with Receiver() as first, Receiver() as second:
        a, b = pair(tapewarp, brokers, market, formulas=CLOCK + EVERY_TRADE)
        for node, receiver in ((a, first), (b, second)):
            threading.Thread(target=receiver.serve_forever, args=(0.01,), daemon=True).start()
            brokers.closing.callback(receiver.shutdown)
            node.tables += f'[webhook]\nurl = "{receiver.url}"\n'
        a.lead(env=SIGNED), b.stand_by(env=SIGNED)
        send(market, 5, a, b)
        wait_until(lambda: len(alerts_of(first)) == 5, "the leader's alerts")
        assert not second.requests
        a.daemon.stop()
        b.daemon.wait_for_log("running, and")
        send(market, 5, b)
        wait_until(lambda: len(alerts_of(first) | alerts_of(second)) >= 10, "the new leader's alerts")
        wait_until(lambda: any(request.alert["position"] == 9 for request in second.requests), "the last")
    assert len(alerts_of(first) | alerts_of(second)) == 10


def alerts_of(receiver):
    return {(request.headers["webhook-id"], request.body) for request in receiver.requests}


def test_tls_and_credentials_come_from_the_environment_and_reach_no_file(tapewarp, market):
    password = "secret-7f31c9"
    for name in ("server", "client"):
        command = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
        command += f" -keyout {name}.key -out {name}.pem -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(["openssl", *command.split()], cwd=tapewarp.folder, check=True, capture_output=True)
    settings = 'tls { cert_file: "server.pem", key_file: "server.key", ca_file: "client.pem"\n'
    settings += "verify: true, timeout: 60 }\n"
    settings += f'authorization {{ user: desk, password: "{password}", timeout: 60 }}\n'
    good = {"NATS_USER": "desk", "NATS_PASSWORD": password, "NATS_CA": "../server.pem"}
    good |= {"NATS_CERT": "../client.pem", "NATS_KEY": "../client.key"}
    with Brokers(tapewarp, settings=settings) as brokers:
        a = Node(tapewarp, brokers, "a", market.feed())
        a.cluster = cluster_table(brokers.ports, "tls")
        for wrong, status, message in [
            ({"NATS_PASSWORD": password + "x"}, 1, "Authorization Violation"),
            ({"NATS_CA": "../client.pem"}, 1, "cannot log in"),
            ({"NATS_CREDS": password}, 2, "NATS_CREDS must name a file"),
        ]:
            a.start(env=os.environ | good | wrong)
            assert a.daemon.process.wait(PATIENCE) == status
            assert message in a.daemon.log
        a.cluster = a.cluster.replace("127.0.0.1", "localhost")
        a.start(env=os.environ | good)
        assert a.daemon.process.wait(PATIENCE) == 1, "the certificate is for another name"
        a.cluster = cluster_table(brokers.ports)
        assert a.start(env=os.environ | good).daemon.process.wait(PATIENCE) == 1
        assert "write tls://" in a.daemon.log
        a.cluster = cluster_table(brokers.ports, "tls")
        a.lead(env=os.environ | good)
        send(market, 200, a)
        a.daemon.stop()
    files = [*a.program.folder.rglob("*"), *tapewarp.folder.glob("nats0/**/*")]
    assert not [path for path in files if path.is_file() and password.encode() in path.read_bytes()]


ZEROMQ = '[feeds.mine]\ntype = "zeromq"\nurl = "tcp://127.0.0.1:*"\n'
SERVERS = 'name = "desk"\nservers = '


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (ZEROMQ + cluster_table([1]), "[cluster] needs [record]"),
        (STDIN + record() + cluster_table([1]), "which no standby could take over"),
        (record() + '[cluster]\nname = "desk"', "needs servers and a name"),
        (record() + cluster_table([1], name="a.b"), "'name' must be up to 32 letters"),
        (record() + cluster_table([1, 1]), "listed twice"),
        (record() + cluster_table([1], "http"), "nats://HOST:PORT"),
        (record() + cluster_table([1], lease="1ms"), "from 500ms"),
        (record() + cluster_table([1], log_size="1kB"), "64kB or more"),
        (record() + cluster_table([1], signals="desk.*"), "no wildcard"),
        (record() + cluster_table([1], password="hunter2"), "credentials go in the environment"),
        (record() + f'[cluster]\n{SERVERS}[1, "nats://me:hunter2@127.0.0.1:1"]', "go in the environment"),
    ],
)
def test_a_wrong_table_is_refused(tapewarp, tables, message):
    error = tapewarp("check", "-c", tapewarp.write("live.toml", EVERY_TRADE + tables), status=2).stderr
    assert message in error
    assert "hunter2" not in error


def test_it_needs_a_publisher_and_can_be_stopped_while_it_waits(tapewarp, brokers):
    brokers.kill(0)
    a = Node(tapewarp, brokers, "a", ZEROMQ).start(until="waiting for the cluster's log")
    a.daemon.stop(signal.SIGINT)
    a.tables = record()
    assert a.start().daemon.process.wait(PATIENCE) == 2
    assert "needs [publish] or --publish" in a.daemon.log


def test_the_example_goes_on_after_its_kill(tapewarp):
    command = ["timeout", str(2 * PATIENCE), ROOT / "examples/cluster.sh"]
    shown = subprocess.run(
        command, env=os.environ | {"TAPEWARP": tapewarp.path}, capture_output=True, check=True
    )
    before, after = shown.stdout.decode().split("Killed the leader")
    signals = [
        [json.loads(line) for line in part.splitlines() if line[:1] == "{"] for part in (before, after)
    ]
    assert all(signals)
    assert len({signal["run"] for part in signals for signal in part}) == 1
    positions = [signal["position"] for part in signals for signal in part]
    assert len(set(positions)) == len(positions)


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_a_leader_and_a_cpu_standby_write_the_same_bytes(tapewarp, no_gpu_reason, backend):
    if backend == "cuda" and no_gpu_reason and "TAPEWARP_REQUIRE_GPU" not in os.environ:
        pytest.skip(f"needs a GPU ({no_gpu_reason})")
    with Brokers(tapewarp) as brokers, Market(6000, symbols=30) as market:
        a, b = pair(tapewarp, brokers, market, recording={"checkpoint": "200ms"})
        a.lead("--backend", backend), b.set_keys(lease=SHORT_LEASE).stand_by("--backend", "cpu")
        send(market, 3000, a, b)
        assert f"back end {backend}" in a.daemon.log
        a.daemon.kill()
        b.daemon.wait_for_log("running, and")
        a.stand_by("--backend", backend)
        send(market, 3000, a, b)
        end(market, a, b)
    assert_same_files(a.files(), b.files())
    assert a.files()["signals.csv"].count(b"golden") > 20
