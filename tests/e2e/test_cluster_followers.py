"""Daemons that read a cluster's log as their feed, against daemons that read the feed themselves."""

import pytest
from cluster_support import (
    CLOCK,
    SHORT_LEASE,
    Market,
    Node,
    alone,
    cluster_table,
    end,
    overrun_the_log,
    send,
    stop_reference,
    wait_for_files,
)
from daemon_support import record, wait_until
from support import HEADER, PATIENCE, read_csv

FRAMES = """
[frames.bar]
every = "2s"
values = { volume = "volume", mean = "ema(close, 3)" }
signals.up = "cross_above(close, mean)"
[frames.tick]
every = "trade"
values = { price = "price", ahead = "price - bar.mean" }
"""
OWN = CLOCK + FRAMES
RANKED = OWN.replace('mean = "ema', 'place = "rank(volume)", mean = "ema')


@pytest.fixture
def market():
    with Market(20_000, late=True) as session:
        yield session


def follower(tapewarp, brokers, name, formulas, **keys):
    return Node(tapewarp, brokers, name, "", formulas, follow=True, **keys)


def follow(node):
    return node.start(until="following the cluster")


def test_a_follower_with_other_formulas_outlasts_kills_and_a_takeover(tapewarp, brokers, market):
    a, b = (Node(tapewarp, brokers, name, market.feed()) for name in "ab")
    reference = alone(tapewarp, brokers, market, RANKED)
    a.lead()
    send(market, 300, a)
    own = follow(follower(tapewarp, brokers, "own", RANKED))
    send(market, 300, own)
    own.wait_for_health(200, "follower: lease of a")
    own.daemon.kill()
    send(market, 300, a)
    a.daemon.kill()
    follow(own)
    b.set_keys(lease=SHORT_LEASE).lead()
    send(market, 300, own, reference)
    for node in (own, reference):
        node.formulas += 'signals.high = "price > median(price, 50)"\n'
        node.daemon.reload(node.config)
    own.daemon.kill()
    follow(own)
    send(market, 300, own)
    wait_for_files(own, stop_reference(market, reference))
    assert b",high\n" in own.files()["signals.csv"]


def test_shares_together_give_one_daemons_rows(tapewarp, brokers, market):
    history = "".join(f"2025-01-06T14:29:{second}Z,S{second % 8},100,1\n" for second in range(10, 60))
    tapewarp.write("history.csv", HEADER + history)
    formulas = 'warmup = ["../history.csv"]\n' + OWN
    a = Node(tapewarp, brokers, "a", market.feed()).lead()
    reference = alone(tapewarp, brokers, market, formulas)
    shares = [follow(follower(tapewarp, brokers, f"s{n}", formulas, share=f"{n}/3")) for n in (1, 2, 3)]
    send(market, 800, a)
    shares[0].daemon.kill()
    follow(shares[0])
    send(market, 800, a)
    files = stop_reference(market, reference)
    assert " 0 late" not in reference.daemon.log

    def parts_of(name):
        return [share.files()[name].splitlines()[1:] for share in shares]

    for name, whole in files.items():
        rows = sorted(whole.splitlines()[1:])
        wait_until(
            lambda name=name, rows=rows: sorted(sum(parts_of(name), [])) == rows, f"the rows of {name}"
        )
        assert sum(map(bool, parts_of(name))) > 1
    end(market, a, *shares)
    assert shares[0].program.files("tapes", config=formulas)["tick.csv"] == shares[0].files()["tick.csv"]

    shares[0].cluster = shares[1].cluster
    assert shares[0].start().daemon.process.wait(PATIENCE) == 2
    assert "holds the share 1/3" in shares[0].daemon.log


def test_a_bar_that_lacks_what_the_log_has_dropped_is_undefined(tapewarp, brokers, market):
    formulas = OWN.replace('every = "2s"', 'every = "1m"')
    a = Node(tapewarp, brokers, "a", market.feed(), log_size="64kB").lead()
    reference = alone(tapewarp, brokers, market, formulas)
    own = follower(tapewarp, brokers, "own", formulas.replace("10m", "5s"))
    for _ in range(2):
        overrun_the_log(brokers, market, a)
        send(market, 130, a)
        own.start(until="are incomplete").catch_up(a)
        # The loss is taken to last through the first entry, so that one is small.
        for count in (20, 1100):
            send(market, count, a)
            own.catch_up(a)
        own.daemon.stop()
    stop_reference(market, reference)

    bars, whole = (read_csv(node.files()["bar.csv"]) for node in (own, reference))
    both = bars.merge(whole, on=["time", "symbol"])
    known = both[both.volume_x.notna()]
    assert len(known) >= 16
    assert known.volume_x.equals(known.volume_y.astype(float))
    assert both[both.volume_x.isna()].time.nunique() >= 3


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (RANKED, "'place' of frame 'bar' reads other symbols"),
        (OWN + "signals.far = \"price > of('SPY', price)\"\n", "'far' of frame 'tick' reads other symbols"),
        (OWN.replace('every = "2s"', 'every = "2s"\nempty = "fill"'), "frame 'bar' fills empty bars"),
        (OWN + '[session]\npreset = "us_equities"\n', "closing auction"),
        (OWN + '[feeds.mine]\ntype = "zeromq"\n', "remove [feeds]"),
    ],
)
def test_what_a_share_cannot_compute_is_refused_by_name(tapewarp, config, message):
    config += record() + cluster_table([1], follow=True, share="1/2")
    assert message in tapewarp("check", "-c", tapewarp.write("live.toml", config), status=2).stderr
