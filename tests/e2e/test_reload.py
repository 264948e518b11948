"""An edit during the day changes only what depends on it, and new formulas are warmed on the recording."""

import gzip
import itertools
import os
import re
import resource
import signal
from pathlib import Path

import pytest
from daemon_support import (
    STDIN,
    T0,
    Daemon,
    assert_replay_gives_the_live_rows,
    checkpoints,
    column,
    live_files,
    record,
    run_on,
    taped,
    tapes,
    trades,
)
from support import HEADER, MIXED, assert_same_files, read_csv
from test_operation import metrics

LIVE = STDIN + record()
TICK = '[frames.tick]\nevery = "trade"\n'
SESSION_VWAP = "cumsum(notional, new_session) / cumsum(volume, new_session)"
with_and_without_tape = pytest.mark.parametrize("feed", [LIVE, STDIN], ids=["recorded", "unrecorded"])


def values(**formulas):
    return TICK + "".join(f"values.{name} = '{formula}'\n" for name, formula in formulas.items())


def sized(*rows):
    """Rows of (seconds after T0, size, price) in the symbol A."""
    return "".join(f"{T0 + time},A,{price},{size}\n" for time, size, price in rows)


def started(tapewarp, config, text, **options):
    daemon = Daemon(tapewarp, config, **options)
    daemon.send(text)
    daemon.wait_for_rows("tick.csv", text.count("\n"))
    return daemon


def fired(tapewarp):
    return column(tapewarp, "signals.csv", "signal")


def table(tapewarp, name):
    return read_csv(tapewarp.folder / "out" / name)


@with_and_without_tape
def test_another_threshold_leaves_the_sessions_vwap_and_high_alone(tapewarp, feed):
    frame = values(mean=SESSION_VWAP, top="cummax(price, new_session)", begins="new_session")
    config = frame + "signals.record = 'price >= top'\nsignals.large = 'size > {}'\n" + feed
    day = sized((1, 500, 120), (2, 500, 80), (3, 1000, 100), (4, 1000, 100), (5, 1, 110))
    daemon = started(tapewarp, config.format(5000), day)
    daemon.reload(config.format(6000))
    daemon.end(sized((6, 1, 110)))
    last = table(tapewarp, "tick.csv").iloc[-1]
    assert (last["mean"], last.top, last.begins) == (pytest.approx(300_220 / 3002, rel=1e-15), 120, 0)
    assert fired(tapewarp) == ["record"]


@with_and_without_tape
def test_a_position_and_a_cooldown_outlast_a_new_value(tapewarp, feed):
    frame = values(held="price > 105 ? 1 : price < 95 ? 0 : prev(held, 0)") + (
        "signals.leave = 'held < prev(held, 0)'\nsignals.dear = { when = 'price > 105', cooldown = '1h' }\n"
    )
    daemon = started(tapewarp, frame + feed, trades((1, 100), (2, 110), (3, 100)))
    daemon.reload(frame + "values.total = 'cumsum(size)'\n" + feed)
    daemon.end(trades((4, 100), (5, 110), (6, 90)))
    assert fired(tapewarp) == ["dear", "leave"]
    assert column(tapewarp, "tick.2.csv", "held") == [1, 1, 0]
    assert column(tapewarp, "tick.2.csv", "total") == ([4, 5, 6] if feed == LIVE else [])
    assert ("no tape holds, in: tick\n" in daemon.log) == (feed != LIVE)


SECTORS = 'attributes = "a.csv"\n' + values(total="per(sector, cumsum(volume))")
SECTORS += "signals.tech = 'sector == \"Tech\"'\n"


@with_and_without_tape
def test_a_sector_that_sorts_first_changes_nothing_for_the_others(tapewarp, feed):
    tapewarp.write("a.csv", "symbol,sector\nA,Tech\nB,Oil\n")
    daemon = started(tapewarp, SECTORS + feed, trades(*((n, 10) for n in range(4))))
    tapewarp.write("a.csv", "symbol,sector\nA,Tech\nB,Oil\nC,Autos\n")
    daemon.reload(SECTORS + feed)
    daemon.end(trades((5, 10)))
    assert (column(tapewarp, "tick.csv", "total"), fired(tapewarp)) == ([1, 2, 3, 4, 5], ["tech"])


def test_a_replay_takes_the_attributes_that_were_in_force(tapewarp):
    tapewarp.write("a.csv", "symbol,sector\nA,Oil\nB,Tech\n")
    run_on(tapewarp, SECTORS + LIVE, trades((1, 10), (2, 10, "B")))
    edited = "symbol,sector\nA,Tech\nB,Tech\n"
    tapewarp.write("a.csv", edited)
    assert_same_files(tapewarp.files("tapes", config=SECTORS), live_files(tapewarp))
    assert "the tapes hold a.csv as the daemon read it" in tapewarp.replay("tapes", config=SECTORS).stderr
    tapewarp.write("b.csv", edited)
    renamed = tapewarp.replay("tapes", config=SECTORS.replace("a.csv", "b.csv"))
    assert renamed.table().symbol.tolist() == ["A", "B"]


@with_and_without_tape
def test_a_symbol_joins_a_frame_and_the_others_keep_their_bar(tapewarp, feed):
    bars = '[frames.bar]\nevery = "1m"\nsymbols = {}\nvalues.volume = "volume"\n'
    bars += 'values.total = "cumsum(volume)"\n'
    config = "max_wait = '1s'\nmax_jump = '1h'\n" + values(x="price") + bars + feed
    both = [(time, 10, symbol) for time in range(1, 200, 20) for symbol in "AB"]
    daemon = Daemon(tapewarp, config.format(["A"]))
    daemon.send(trades(*both[:10]))
    daemon.wait_for_rows("bar.csv", 1)
    daemon.reload(config.format(["A", "B"]))
    daemon.end(trades(*both[10:]))
    rows = table(tapewarp, "bar.csv").fillna(-1)[["symbol", "volume", "total"]].to_numpy().tolist()
    joined = [["B", 3, 6], ["B", 3, 9]] if feed == LIVE else [["B", -1, -1], ["B", 3, -1]]
    assert rows == [["A", 3, 3], ["A", 3, 6], joined[0], ["A", 3, 9], joined[1]]
    if feed == LIVE:
        assert_replay_gives_the_live_rows(tapewarp, config.format(["A"]))


def test_a_symbol_joins_a_feed(tapewarp):
    config = values(total="cumsum(size)") + STDIN + "symbols = {}\n" + record()
    daemon = Daemon(tapewarp, config.format(["A"]))
    daemon.send(trades((1, 10, "B"), (2, 10)))
    daemon.wait_for_rows("tick.csv", 1)
    daemon.reload(config.format(["A", "B"]))
    daemon.end(trades((3, 10, "B"), (4, 10)))
    assert table(tapewarp, "tick.csv")[["symbol", "total"]].to_numpy().tolist() == [
        ["A", 1],
        ["B", 1],
        ["A", 2],
    ]
    assert "next start" not in daemon.log
    assert_same_files(tapewarp.files("tapes", config=config.format(["A"])), live_files(tapewarp))


def test_no_reload_makes_stdin_lose_its_header(tapewarp):
    config = values(paid="price") + STDIN
    daemon = started(tapewarp, config, trades((1, 10)))
    daemon.reload(config + '[session]\npreset = "24h"\n')
    daemon.reload(config + 'prefix = "x:"\n', "only its symbols can change")
    daemon.end(trades((2, 11)))
    assert column(tapewarp, "tick.csv", "paid") == [10, 11]


def test_a_recovery_and_a_replay_start_afresh_where_the_daemon_did(tapewarp):
    config = "max_wait = '1s'\n" + values(total="cumsum(size)", two="ts_sum(size, 2)") + LIVE
    daemon = started(tapewarp, config, trades((1e9, 10), (1e9 + 1, 10)))
    times = itertools.count()

    def has_started_afresh():
        daemon.send(trades((next(times) / 100, 10)))
        return "starting afresh" in daemon.log

    daemon.wait_for(has_started_afresh, "a fresh start")
    daemon.send(trades(*((next(times) / 100, 10, symbol) for symbol in "AAB")))
    daemon.wait_for(lambda: b",B," in live_files(tapewarp)["tick.csv"], "the row of B")
    daemon.kill()
    for checkpoint in checkpoints(tapewarp):
        checkpoint.unlink()
    run_on(tapewarp, config, trades(*((next(times) / 100, 10, symbol) for symbol in "AB")))
    assert table(tapewarp, "tick.csv").fillna(-1)[["total", "two"]][-2:].to_numpy().tolist() == [
        [-1, 2],
        [2, 2],
    ]
    assert_same_files(tapewarp.files("tapes", config=config), live_files(tapewarp))


def test_an_early_hangup_reloads(tapewarp):
    # The daemon waits for its warm-up, so this comes before it runs.
    history = tapewarp.folder / "history.csv"
    os.mkfifo(history)
    daemon = Daemon(tapewarp, 'warmup = ["history.csv"]\n' + values(x="price") + STDIN, wait=False)
    daemon.wait_for(lambda: handles_hangups(daemon.process), "its handler")
    daemon.process.send_signal(signal.SIGHUP)
    history.write_text(HEADER + trades((1, 10)))
    daemon.wait_for_log("reloaded")
    daemon.end(HEADER + trades((2, 20)))
    assert column(tapewarp, "tick.csv", "x") == [20]


def handles_hangups(process):
    caught = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(caught[1], 16) & 1 << signal.SIGHUP - 1


def test_new_formulas_give_the_rows_of_a_replay_and_a_recovery_needs_no_warming(tapewarp, market):
    header, *lines = market.read_text().splitlines(keepends=True)
    feed = STDIN + record(rotate="20kB", checkpoint="1h")
    added = '[frames.more]\nevery = "2s"\nvalues.x = "ema(rank(vwap), 9) + stddev(close, 7s) + obv()"\n'
    daemon = Daemon(tapewarp, MIXED + feed, header=header)
    for first in range(0, 3000, 1000):
        daemon.send("".join(lines[first : first + 1000]))
        daemon.wait_for_rows("tick.csv", first + 1000)
    daemon.stop()
    oldest = tapes(tapewarp)[0]
    oldest.with_suffix(".tape.gz").write_bytes(gzip.compress(oldest.read_bytes()))
    oldest.unlink()

    daemon = Daemon(tapewarp, MIXED + feed, header=header)
    (before,) = checkpoints(tapewarp)
    daemon.reload(MIXED + added + feed, "reloaded: warmed on")
    daemon.send("".join(lines[3000:4000]))
    daemon.wait_for_rows("tick.csv", 4000)
    daemon.kill()
    for checkpoint in set(checkpoints(tapewarp)) - {before}:
        checkpoint.unlink()
    daemon = Daemon(tapewarp, MIXED + added + feed, header=header)
    daemon.end("".join(lines[4000:5000]))
    assert "warming" not in daemon.log

    replayed = assert_replay_gives_the_live_rows(tapewarp, MIXED)["more.csv"].partition(b"\n")[2]
    all_along = tapewarp.files("tapes", config=added)["more.csv"]
    assert all_along.endswith(replayed)
    assert len(all_along) > len(replayed) > 0
    assert column(tapewarp, "more.csv", "x")

    symbol = taped(tapewarp).symbol[0]
    one = read_csv(tapewarp.files("tapes", "--symbols", symbol, config=MIXED)["more.csv"])
    assert set(one.symbol) == {symbol}
    early = tapewarp.files("tapes", "--to", taped(tapewarp).time[500], config=MIXED)
    assert len(read_csv(early["more.csv"])) == 0


def test_with_the_first_tapes_gone_what_needs_them_is_undefined(tapewarp):
    before = values(total="cumsum(price)")
    run_on(tapewarp, before + LIVE, trades((1, 1), (2, 2)))
    run_on(tapewarp, before + LIVE, trades((3, 3), (4, 4)))
    tapes(tapewarp)[0].unlink()
    after = values(total="cumsum(price)", near="ts_sum(price, 3)", far="ts_sum(price, 4)", mean=SESSION_VWAP)
    run_on(tapewarp, "max_jump = '2d'\n" + after + LIVE, trades((5, 5)))
    run_on(tapewarp, "max_jump = '2d'\n" + after + LIVE, trades((6, 6), (86400, 7), (86401, 9)))
    rows = table(tapewarp, "tick.2.csv").fillna(-1)[["total", "near", "far", "mean"]].to_numpy().tolist()
    assert rows == [[15, 12, -1, -1], [21, 15, 18, -1], [28, 18, 22, 7], [37, 22, 27, 8]]


@pytest.mark.parametrize("interruption", ["hangup", "stop", "kill"])
def test_the_old_formulas_serve_during_a_warming_which_anything_breaks_off(tapewarp, interruption):
    tapewarp.write("history.csv", HEADER + trades(*((n / 2000, 1 + n * n % 997) for n in range(100_000))))
    config = 'warmup = ["history.csv"]\n{}' + LIVE + "[metrics]\nport = 0\n"
    daemon = started(tapewarp, config.format(values(x="price")), trades((61, 1)))
    # These would take minutes.
    slow = " + ".join(f"median(price, {2000 + n})" for n in range(10))
    daemon.reload(config.format(values(x=slow)), "warming")
    daemon.send(trades((62, 2)))
    daemon.wait_for_rows("tick.csv", 2)
    assert metrics(daemon)["warming"] == 1

    after = config.format(values(x="cumsum(size)"))
    if interruption == "hangup":
        daemon.reload(after)
    else:
        (daemon.stop if interruption == "stop" else daemon.kill)()
        daemon = Daemon(tapewarp, after)
        daemon.wait_for_log("reloaded")
    readings = metrics(daemon)
    assert (readings["warming"], readings["warmed_ticks"]) == (0, 100_002)
    daemon.end(trades((63, 3)))
    assert column(tapewarp, "tick.csv", "x") == [1, 2, 100_003]
    assert_same_files(tapewarp.files("tapes", config=values(x="price")), live_files(tapewarp))


@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_a_start_does_not_fail_on_formulas_that_the_configuration_has_lost(tapewarp, has_checkpoint):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))

    heavy = values(total="cumsum(size)") + "signals.wide = 'stddev(price, 30000) > 100'\n"
    daemon = started(tapewarp, heavy + LIVE, trades((1, 10)), preexec_fn=capped)
    if has_checkpoint:
        daemon.stop()
        daemon = Daemon(tapewarp, heavy + LIVE, preexec_fn=capped)
    daemon.send(trades((2, 10)))
    daemon.wait_for_rows("tick.csv", 2)
    daemon.end(trades(*((3, 10, f"S{n}") for n in range(12_000))), status=1)
    assert "memory" in daemon.log
    rows = live_files(tapewarp)["tick.csv"]

    light = values(total="cumsum(size)") + "signals.third = 'ts_sum(price, 3) == 30'\n"
    daemon = Daemon(tapewarp, light + LIVE, preexec_fn=capped)
    daemon.kill()
    assert "the recorded formulas fail" in daemon.log
    daemon = Daemon(tapewarp, light + LIVE, preexec_fn=capped)
    daemon.end(trades((4, 10), (5, 10, "S0")))
    assert "fail" not in daemon.log
    assert live_files(tapewarp)["tick.csv"].startswith(rows)
    assert (column(tapewarp, "tick.csv", "total")[-2:], fired(tapewarp)) == ([3, 2], ["third"])


@pytest.mark.parametrize("restarts", [False, True])
def test_ticks_that_are_in_the_warm_up_and_on_a_feed_count_once(tapewarp, restarts):
    history = [(1, 10), (2, 11, "B"), (3, 12), (4, 13), (4, 14)]
    tapewarp.write("history.csv", HEADER + trades(*history))
    bars = '[frames.bar]\nevery = "1m"\nvalues.volume = "volume"\n'
    config = 'warmup = ["history.csv"]\n' + values(total="cumsum(price)") + bars + LIVE
    if restarts:
        run_on(tapewarp, config, "")
    log = run_on(tapewarp, config, trades(*history[2:], (4, 13), (4, 20, "B"), (5, 15), (61, 1), (62, 1))).log
    assert "count once" in log
    assert column(tapewarp, "tick.csv", "total") == [62, 31, 77, 78, 79]
    assert column(tapewarp, "bar.csv", "volume") == [6, 2]
    assert_replay_gives_the_live_rows(tapewarp, config)


@pytest.mark.parametrize(("live", "total"), [((30, 90), 12), ((90,), 13)])
def test_a_feed_goes_on_with_the_warm_ups_last_bar_unless_it_has_all_of_it(tapewarp, live, total):
    bars = "".join(f"{T0 + start},A,1,1,1,1,{volume}\n" for start, volume in ((0, 5), (60, 6)))
    tapewarp.write("history.csv", "time,symbol,open,high,low,close,volume\n" + bars)
    config = 'warmup = ["history.csv"]\n' + values(total="cumsum(volume)") + STDIN
    run_on(tapewarp, config, trades(*((time, 1) for time in (*live, 121))))
    assert column(tapewarp, "tick.csv", "total")[-1] == total
