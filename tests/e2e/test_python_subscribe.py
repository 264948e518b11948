"""The Python subscriber, on replays, on the daemon and on a scripted publisher."""

import asyncio
import math
import threading

import numpy as np
import pytest
from daemon_support import STDIN, Daemon, record, trades
from support import HEADER, MIXED, PATIENCE, finish
from wire_support import Script, keygen, publishing

import tapewarp as tw

pytestmark = pytest.mark.filterwarnings("error::tapewarp.TapewarpWarning", "ignore:nothing from")


def drain(subscription):
    return list(iter(lambda: subscription.receive(PATIENCE), None))


def test_signals_values_and_tables_are_those_of_run(tapewarp, market, endpoint):
    expected = tw.run(market, MIXED)
    bars, signals = expected["bar"].to_pandas(), expected["signals"].to_pandas()
    replay = tapewarp.start_replay(market, "--publish", endpoint, "--wait", 1)
    messages = drain(
        tw.subscribe(endpoint, signal="hot", values="bar", symbols=["AAAB", "AAAC"], table="bar")
    )
    finish(replay)

    hot = signals[(signals.signal == "hot") & signals.symbol.isin(["AAAB", "AAAC"])]
    assert len(hot) > 0
    assert [(m.time, m.symbol) for m in messages if m.signal] == list(
        zip(hot.time.dt.tz_localize(None).to_numpy(), hot.symbol, strict=True)
    )
    rows = [list(m.values.values()) for m in messages if m.topic == "values/bar/AAAB/"]
    np.testing.assert_array_equal(rows, bars[bars.symbol == "AAAB"].iloc[:, 2:])

    tables = [m for m in messages if m.topic == "table/bar/"]
    assert [symbol for m in tables for symbol in m.symbols] == bars.symbol.tolist()
    for name in bars.columns[2:]:
        assert np.concatenate([m.values[name] for m in tables]).tobytes() == bars[name].to_numpy().tobytes()
    column = tables[0].values["close"]
    assert not column.flags.owndata
    assert not column.flags.writeable


def test_asyncio_loses_nothing_to_cancellations(tapewarp, market, market_files, endpoint):
    async def listen():
        names = []
        async with tw.subscribe(endpoint, topics="signal/") as messages:
            for _ in range(3):
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(anext(messages), 0.01)
            tapewarp.start_replay(market, "--publish", endpoint, "--wait", 1)
            async with asyncio.timeout(PATIENCE):
                while not names:
                    waiting = asyncio.ensure_future(anext(messages))
                    await asyncio.sleep(0.001)
                    names += [] if waiting.cancel() else [waiting.result().signal]
                return names + [message.signal async for message in messages]

    assert asyncio.run(listen()) == [
        row.split(",")[3] for row in market_files["signals.csv"].decode().split()[1:]
    ]


def test_missed_signals_are_recovered(tapewarp, endpoint):
    daemon = Daemon(tapewarp, publishing(endpoint, queue=50) + STDIN + record())
    with tw.subscribe(endpoint, signal="seen", topics="status/") as messages:
        assert messages.receive(PATIENCE).status["state"] in ("heartbeat", "up")
        # Nothing is read during the burst, which is more than the sockets hold.
        daemon.send(trades(*((i / 1000, 1 + i) for i in range(20_000))))
        daemon.wait_for_rows("signals.csv", 20_000)
        signals = []
        while len(signals) < 20_000:
            signals += [message] if (message := messages.receive(PATIENCE)).signal else []
    assert [message.price for message in signals] == list(range(1, 20_001))
    assert any(message.recovered for message in signals)


@pytest.mark.parametrize("with_callback", [False, True])
def test_a_gap_for_good_is_reported(context, with_callback):
    script, gaps = Script(context), []
    messages = tw.subscribe(
        script.endpoint, signal="s", symbols="A/B", on_gap=gaps.append if with_callback else None
    )
    script.await_reader()
    for seq in (1, 2, 5):
        script.send("signal/s/A%2FB/", seq=seq, price=None)
    script.send("status/", state="end", complete=True)
    if with_callback:
        received = drain(messages)
    else:
        with pytest.warns(tw.GapWarning) as caught:
            received = drain(messages)
        gaps = [str(warning.message) for warning in caught]
    assert [message.seq for message in received] == [1, 2, 5]
    assert math.isnan(received[0].price)
    assert gaps == ['lost 2 on "signal/s/A%2FB/": seq went from 2 to 5']


def test_malformed_messages_are_skipped_and_a_failed_run_raises(context):
    script = Script(context)
    messages = tw.subscribe(script.endpoint, topics=["signal/", "table/"])
    script.await_reader()
    script.socket.send_multipart([b"signal/s/A/", b"no JSON"])
    script.send("table/m1/", rows=1, columns=["x"], dtype="<f8")
    script.send("signal/s/B/", time="soon")
    script.send("signal/s/C/", symbol="C")
    script.send("status/", state="end", complete=False)
    with pytest.warns(tw.TapewarpWarning, match="skipped a") as caught:
        assert messages.receive(PATIENCE).symbol == "C"
    assert len(caught) == 3
    with pytest.raises(tw.Error, match="ended incomplete"):
        messages.receive(PATIENCE)


def test_a_wait_ends_by_timeout_or_by_close(endpoint):
    messages = tw.subscribe(endpoint)
    with pytest.raises(TimeoutError):
        messages.receive(0.01)
    threading.Timer(0.05, messages.close).start()
    assert messages.receive(PATIENCE) is None
    assert list(messages) == []


def test_wrong_subscriptions_are_refused(endpoint):
    for options in ({"topics": "golden"}, {"table": "m1", "symbols": "A"}, {"signal": "s", "symbols": []}):
        with pytest.raises(tw.UsageError):
            tw.subscribe(endpoint, **options)
    with pytest.raises(tw.UsageError, match="tcp://"):
        tw.subscribe("5556")


def test_curve(tapewarp, endpoint, monkeypatch):
    (server_key, server), (client_key, client) = (keygen(tapewarp) for _ in range(2))
    arguments = (tapewarp.write("t.csv", HEADER + trades((1, 10))), "--publish", endpoint, "--wait", 1)
    tapewarp.start_replay(*arguments, config=publishing(endpoint, allowed_keys=[client_key]), env=server)
    monkeypatch.setenv("TAPEWARP_CURVE_SECRET", client["TAPEWARP_CURVE_SECRET"])
    assert [m.price for m in drain(tw.subscribe(endpoint, signal="seen", server_key=server_key))] == [10]
