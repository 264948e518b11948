"""Where the state would pass the memory, the daemon goes on taping, and a later start catches up."""

import resource

import pytest
from daemon_support import (
    STDIN,
    Daemon,
    address,
    assert_replay_gives_the_live_rows,
    await_status,
    checkpoints,
    column,
    get,
    metrics,
    record,
    taped,
    trades,
)
from support import HEADER

LIGHT = '[frames.tick]\nevery = "trade"\nvalues.total = "cumsum(price)"\n'
# Each symbol takes megabytes, of which it touches next to nothing.
HEAVY = LIGHT + 'signals.old = "delay(price, 1000000) > 0"\n'
LIVE = STDIN + "[metrics]\nport = 0\n" + record()
MANY = 300
CROWD = trades(*((2, 1, f"S{n}") for n in range(MANY)))
TAPING = "the feeds are still taped"


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


def wait_for_ticks(daemon, count):
    daemon.wait_for(lambda: metrics(daemon)['feed_ticks_total{feed="mine"}'] == count, "the ticks")


def overwhelmed(tapewarp, config):
    daemon = Daemon(tapewarp, config, "--backend", "cpu", preexec_fn=capped)
    daemon.send(trades((1, 10)))
    daemon.wait_for_rows("tick.csv", 1)
    daemon.send(CROWD)
    daemon.wait_for_log(TAPING)
    return daemon


def test_it_says_so_and_tapes_on_also_after_a_restart(tapewarp, endpoint, subscribe):
    config = HEAVY + LIVE + f'[publish]\nendpoint = "{endpoint}"\n'
    daemon = overwhelmed(tapewarp, config)
    daemon.send(trades((3, 20)))
    wait_for_ticks(daemon, MANY + 2)
    daemon.wait_for(lambda: metrics(daemon)['phase{phase="taping"}'] == 1, "the phase")
    status, faults = get(address(daemon, "metrics") + "/health")
    assert (status, "does not fit in memory" in faults) == (503, True)
    assert await_status(subscribe(), "heartbeat")[0]["phase"] == "taping"
    daemon.reload(LIGHT + LIVE, outcome="needs a restart")
    daemon.stop()
    assert not checkpoints(tapewarp)

    daemon = Daemon(tapewarp, config, "--backend", "cpu", preexec_fn=capped, wait=False)
    daemon.wait_for_log(TAPING)
    daemon.end(HEADER + trades((4, 30)), status=1)
    assert "only taped" in daemon.log
    assert not checkpoints(tapewarp)
    assert taped(tapewarp).price.tolist() == [10, *[1] * MANY, 20, 30]

    Daemon(tapewarp, config, "--backend", "cpu").end(trades((5, 40)))
    assert column(tapewarp, "tick.csv", "total") == [10, *[1] * MANY, 30, 60, 100]
    assert_replay_gives_the_live_rows(tapewarp, config)


@pytest.mark.parametrize("tries_another", [False, True])
def test_lighter_formulas_take_up_all_that_was_taped(tapewarp, tries_another):
    daemon = overwhelmed(tapewarp, HEAVY + LIVE)
    daemon.end(trades((3, 20)), status=1)
    if tries_another:
        config = HEAVY.replace("1000000", "999999") + LIVE
        daemon = Daemon(tapewarp, config, "--backend", "cpu", preexec_fn=capped, wait=False)
        daemon.wait_for_log(TAPING)
        daemon.end(HEADER + trades((4, 0.5, "S0")), status=1)
    Daemon(tapewarp, LIGHT + LIVE, "--backend", "cpu", preexec_fn=capped).end(trades((5, 40), (5, 2, "S0")))
    assert column(tapewarp, "tick.csv", "total")[-2:] == [70, 3.5 if tries_another else 3]


def test_a_checkpoint_that_no_longer_fits_is_kept_for_a_start_that_has_room(tapewarp):
    Daemon(tapewarp, HEAVY + LIVE, "--backend", "cpu").end(trades((1, 10)) + CROWD)
    kept = checkpoints(tapewarp)
    daemon = Daemon(tapewarp, HEAVY + LIVE, "--backend", "cpu", preexec_fn=capped, wait=False)
    daemon.wait_for_log(TAPING)
    daemon.end(HEADER + trades((3, 20)), status=1)
    assert checkpoints(tapewarp) == kept
    Daemon(tapewarp, HEAVY + LIVE, "--backend", "cpu").end(trades((4, 30)))
    assert column(tapewarp, "tick.csv", "total") == [10, *[1] * MANY, 30, 60]


def test_without_a_recording_it_ends(tapewarp):
    daemon = Daemon(tapewarp, HEAVY + STDIN, "--backend", "cpu", preexec_fn=capped)
    daemon.end(CROWD, status=1)
    assert "would not fit in memory" in daemon.log


def test_windows_by_duration_take_only_what_they_hold(tapewarp):
    config = LIGHT + 'values.vwap5 = "ts_sum(price * size, 5m) / ts_sum(size, 5m)"\n' + LIVE
    daemon = Daemon(tapewarp, config, "--backend", "cpu", preexec_fn=capped)
    daemon.end(trades(*((2, 7, f"S{n}") for n in range(12_000))))
    assert column(tapewarp, "tick.csv", "vwap5") == [7] * 12_000


def test_keys_that_outgrow_the_memory_are_taped(tapewarp):
    windows = " + ".join(f"stddev(price, {n}s)" for n in range(1, 151))
    config = LIGHT + f'signals.wide = "per(price, {windows}) < 0"\n' + LIVE
    daemon = Daemon(tapewarp, config, "--backend", "cpu", preexec_fn=capped)
    daemon.end(trades(*((2, price) for price in range(20_000))), status=1)
    assert TAPING in daemon.log
    assert taped(tapewarp).price.tolist() == list(range(20_000))
