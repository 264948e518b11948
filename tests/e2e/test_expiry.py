"""Idle symbols expire in the same places on every way that events take. Plain Python gives the rows."""

import io
import json
import random

import pandas as pd
import pytest
import zmq
from cluster_support import Brokers, Node
from daemon_support import (
    STDIN,
    T0,
    Daemon,
    assert_replay_gives_the_live_rows,
    await_status,
    live_files,
    metrics,
    record,
    tapes,
    trades,
)
from support import HEADER, PATIENCE, read_csv, receive

import tapewarp as tw

HOUR, DAY = 3600, 86_400
# A minute past the hour, so that the live clock's doubts and its moves in a quiet feed change no check.
START = -T0 % HOUR + 60
AFTER = 3
FORMULAS = f"""
expire_after = "{AFTER}d"
max_jump = "30d"
[frames.tick]
every = "trade"
values.total = "cumsum(price)"
signals.second = "cumsum(1) == 2"
"""
METRICS = "[metrics]\nport = 0\n"
LIVE = STDIN + METRICS + record()


@pytest.fixture(scope="module")
def rows():
    """Of (seconds, price, symbol). Each 500 bring 300 new symbols, and a few old ones come back."""
    draw = random.Random(1)
    made = []
    for newest in range(300, 12_001, 300):
        for tick in range(500):
            oldest = 0 if tick % 10 == 0 else max(newest - 400, 0)
            made.append((START + 180 * len(made), draw.randint(1, 9), f"OPT{draw.randrange(oldest, newest)}"))
    return made


def expected(rows, after=AFTER):
    """Each row's symbol and total."""
    latest, totals, result = {}, {}, []
    for time, price, symbol in rows:
        is_warm = symbol in latest and time - (T0 + time) % HOUR <= latest[symbol] + after * DAY
        totals[symbol] = price + (totals[symbol] if is_warm else 0)
        latest[symbol] = time
        result.append((symbol, totals[symbol]))
    return result


def totals(table):
    return list(zip(table.symbol, table.total, strict=True))


def test_every_kind_of_input_expires_alike(tapewarp, rows):
    wanted = expected(rows)
    assert sum(a != b for a, b in zip(wanted, expected(rows, 99), strict=True)) > 500
    text = HEADER + trades(*rows)
    tapewarp.write("all.csv", text)
    for day in range(20):
        part = HEADER + trades(*rows[day * 1000 : (day + 1) * 1000])
        tapewarp("ticks", tapewarp.write("part.csv", part), "-o", f"{day:02}.tape")
    days = sorted(tapewarp.folder.glob("*.tape"))
    for arguments in (["all.csv"], ["all.csv", "--batch", 77], days, [*days, "--batch", 300, "--from", T0]):
        assert totals(read_csv(tapewarp.files(*arguments, config=FORMULAS)["tick.csv"])) == wanted
    assert totals(read_csv(tapewarp.files("-", config=FORMULAS, input=text)["tick.csv"])) == wanted

    table = pd.read_csv(io.StringIO(text), dtype={"time": str})
    assert totals(tw.run(table, FORMULAS.replace('max_jump = "30d"', ""))["tick"].to_pandas()) == wanted
    engine, pushed = tw.Engine(FORMULAS), []
    for first in range(0, len(table), 2500):
        pushed += totals(engine.push(table[first : first + 2500])["tick"].to_pandas())
        if first == 10_000:
            state, engine = engine.save(), tw.Engine(FORMULAS)
            engine.restore(state)
    assert pushed == wanted


def test_the_daemon_frees_symbols_across_kills_and_a_reload(tapewarp, rows):
    config, sent = FORMULAS, 0
    for end in (7000, 13_000, len(rows)):
        daemon = Daemon(tapewarp, config + LIVE + "checkpoint_ticks = 3000\n")
        for first in range(sent, end, 1000):
            daemon.send(trades(*rows[first : first + 1000]))
            daemon.wait_for_rows("tick.csv", first + 1000)
            if first == 10_000:
                config += 'signals.high = "cumsum(price * size) > 20"\n'
                daemon.reload(config + LIVE + "checkpoint_ticks = 3000\n")
        sent = end
        assert metrics(daemon)["symbols"] < 4000
        daemon.kill()
    assert totals(read_csv(live_files(tapewarp)["tick.csv"])) == expected(rows)
    signals = read_csv(live_files(tapewarp)["signals.csv"])
    assert (signals.signal == "high").sum() > 20
    assert_replay_gives_the_live_rows(tapewarp, config)
    # Other formulas see the same events, and keep their symbols for as long as they like.
    longer = FORMULAS.replace(f"{AFTER}d", "9d")
    assert totals(read_csv(tapewarp.files("tapes", config=longer)["tick.csv"])) == expected(rows, 9)


def test_a_reload_without_tape_leaves_nothing_behind_for_the_next_symbols(tapewarp, rows):
    daemon = Daemon(tapewarp, FORMULAS + STDIN)
    daemon.send(trades(*rows[:10_000]))
    daemon.wait_for_rows("tick.csv", 10_000)
    daemon.reload(
        FORMULAS + '[frames.other]\nevery = "trade"\nvalues.total = "cumsum(price + 0 * size)"\n' + STDIN
    )
    daemon.end(trades(*rows[10_000:]))
    assert totals(read_csv(live_files(tapewarp)["tick.csv"])) == expected(rows)
    # A total is known exactly where the symbol's life began after the reload.
    other = read_csv(live_files(tapewarp)["other.csv"]).fillna(-1)
    since = zip(expected(rows)[10_000:], expected(rows[10_000:]), strict=True)
    assert totals(other) == [whole if whole == own else (own[0], -1) for whole, own in since]


def test_a_standby_and_a_follower_expire_as_the_leader_does(tapewarp, rows, context):
    with Brokers(tapewarp) as brokers, context.socket(zmq.PUSH) as push:
        url = f"tcp://127.0.0.1:{brokers.reserve_port()}"
        feed = f'[feeds.mine]\ntype = "zeromq"\nurl = "{url}"\n'
        a, b = (Node(tapewarp, brokers, name, feed, FORMULAS) for name in "ab")
        a.lead()
        b.stand_by()
        share = Node(tapewarp, brokers, "share", "", FORMULAS, follow=True, share="1/2")
        share.start(until="following the cluster")
        push.connect(url)
        for first in range(0, len(rows), 500):
            push.send_string(HEADER + trades(*rows[first : first + 500]))
            a.daemon.wait_for_rows("tick.csv", first + 500)
        for node in (a, b):
            node.daemon.wait_for_rows("tick.csv", len(rows))
            assert totals(node.table("tick.csv")) == expected(rows)
            assert len(tapes(node.program)) > 3, "numbers were released"
        last = a.metric("cluster_sequence")
        share.daemon.wait_for(lambda: share.metric("cluster_sequence") >= last, "the log's end")
        share.daemon.stop()
        own = totals(share.table("tick.csv"))
        symbols = {symbol for symbol, _ in own}
        assert len(symbols) > 3000
        assert own == [row for row in expected(rows) if row[0] in symbols]


def test_topics_count_from_1_again_and_a_subscriber_goes_on(tapewarp, endpoint, subscribe):
    daemon = Daemon(tapewarp, FORMULAS + STDIN + f'[publish]\nendpoint = "{endpoint}"\n')
    socket = subscribe("signal/")
    await_status(socket, "heartbeat")
    early = [(0, 1), (0.1, 1), (0.2, 1), (0.3, 1, "GONE"), (2.5, 1), (4.5, 1, "B")]
    daemon.send(trades(*((days * DAY, *rest) for days, *rest in early)))
    daemon.wait_for_rows("tick.csv", len(early))
    with tw.subscribe(endpoint, values="tick", symbols=["A", "GONE"], latest=True) as messages:
        first = messages.receive(PATIENCE)
        daemon.send(trades((9 * DAY, 5), (9.1 * DAY, 5)))
        seen = [first, messages.receive(PATIENCE), messages.receive(PATIENCE)]
    assert [(each.symbol, each.seq, each.values["total"]) for each in seen] == [
        ("A", 4, 4),
        ("A", 1, 5),
        ("A", 2, 10),
    ]
    fired = []
    while len(fired) < 2:
        if (message := receive(socket)).topic == "signal/second/A/":
            fired.append(message.body["seq"])
    assert fired == [1, 1]


def test_a_restart_repeats_no_signal_of_a_symbols_earlier_life(tapewarp, endpoint):
    signals = 'signals.each = { when = "price > 1", on = "every" }\n'
    config = FORMULAS.replace("signals.second", "values.second") + signals + LIVE
    config += f'[publish]\nendpoint = "{endpoint}"\n'
    daemon = Daemon(tapewarp, config)
    daemon.send(trades((0, 1, "B")))
    daemon.wait_for_rows("tick.csv", 1)
    with tw.subscribe(endpoint, signal="each", values="tick", symbols=["A", "B"], latest=True) as messages:

        def prices_until(last):
            seen = []
            while last not in seen:
                if (message := messages.receive(PATIENCE)).topic.startswith("signal/"):
                    seen.append(message.price)
            return seen

        # The latest values come once the subscription stands.
        assert messages.receive(PATIENCE).symbol == "B"
        lives = [(0.1, 2), (0.2, 3), (0.3, 4), (4.5, 1, "B"), (5, 5), (9.5, 1, "B"), (10, 6), (10.1, 7)]
        daemon.send(trades(*((days * DAY, *rest) for days, *rest in lives)))
        assert sorted(prices_until(7)) == [2, 3, 4, 5, 6, 7]
        daemon.kill()
        daemon = Daemon(tapewarp, config)
        daemon.send(trades((10.2 * DAY, 8)))
        assert prices_until(8) == [8]
    daemon.stop()


def test_explain_shows_a_symbol_that_came_back_as_cold(tapewarp):
    config = FORMULAS + 'values.last = "day.close"\n[frames.day]\nevery = "1d"\nvalues.close = "close"\n'
    daemon = Daemon(tapewarp, config + LIVE)
    daemon.end(trades((0, 7), (DAY, 1, "B"), (2 * DAY, 1, "B"), (9 * DAY, 5), (9.01 * DAY, 2)))

    def explained(name):
        result = tapewarp("explain", "tapes", "-n", name, "--of", "A", "--at", T0 + 9 * DAY, "--json")
        return json.loads(result.stdout)

    assert explained("tick.total")["value"] == 5
    assert '"value": 7' not in json.dumps(explained("tick.last"))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('expire_after = "1h"\n[frames.day]\nevery = "1d"\nvalues.x = "close"', "bars of frame 'day'"),
        ('expire_after = "0s"\n[frames.tick]\nevery = "trade"\nvalues.x = "price"', "at least 1s"),
        ('[frames.tick]\nevery = "trade"\nexpire_after = "7d"', "top of the file"),
    ],
)
def test_a_wrong_expire_after_is_refused(tapewarp, config, cause):
    assert cause in tapewarp("check", "-c", tapewarp.write("config.toml", config), status=2).stderr
