"""No reader or sender, however many or slow, ends the daemon or its recording."""

import contextlib
import json
import os
import pty
import re
import resource
import signal
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import zmq
from daemon_support import (
    STDIN,
    T0,
    Daemon,
    address,
    await_status,
    column,
    get,
    in_background,
    metrics,
    record,
    taped,
    tapes,
    trades,
    wait_until,
)
from support import EVERY_TRADE, HEADER, PATIENCE, ROOT, finish, receive
from wire_support import ANY_PORT, Script, publishing

METRICS = "[metrics]\nport = 0\n"
ZEROMQ = f'[feeds.mine]\ntype = "zeromq"\nurl = "{ANY_PORT}"\n'
MIB = 1 << 20


def many_trades(count, first=0):
    return trades(*((n / 1000, 10) for n in range(first, first + count)))


def peak_memory(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024


def feed_address(daemon):
    return daemon.wait_for(lambda: re.search(r"listening at (\S+)", daemon.log), "the feed")[1]


def stalled(context, kind, endpoint):
    reader = context.socket(kind)
    reader.rcvhwm, reader.rcvbuf, reader.reconnect_ivl, reader.linger = 1, 4096, -1, 0
    reader.connect(endpoint)
    return reader


def test_subscribers_that_never_read_stay_within_the_memory_and_cost_others_nothing(
    tapewarp, context, endpoint, subscribe
):
    daemon = Daemon(tapewarp, publishing(endpoint, memory="16MiB") + STDIN + METRICS)
    readers = [stalled(context, zmq.SUB, endpoint) for _ in range(40)]
    for reader in readers:
        reader.subscribe("signal/")
    healthy = subscribe("signal/")
    daemon.wait_for(lambda: metrics(daemon)["subscribers"] == 41, "the subscribers")
    before = peak_memory(daemon.process)
    # The places in their queues alone would take 40 * 20,000 * 128 bytes, or 98 MiB.
    seq = 0
    for first in range(0, 20_000, 500):
        daemon.send(many_trades(500, first))
        while seq < first + 500:
            if (message := receive(healthy)).topic != "status/":
                seq += 1
                assert message.body["seq"] == seq
    assert metrics(daemon)["subscribers_evicted_total"] >= 40
    assert peak_memory(daemon.process) - before < 48 * MIB
    daemon.wait_for_log("slow reader")


def test_recovery_clients_that_never_read_are_disconnected(tapewarp, context, endpoint):
    config = publishing(endpoint, recovery=f"{endpoint}.recovery", memory="8MiB") + STDIN + METRICS
    daemon = Daemon(tapewarp, config)
    daemon.send(many_trades(6000))
    daemon.wait_for_rows("signals.csv", 6000)
    before = peak_memory(daemon.process)
    clients = [stalled(context, zmq.DEALER, f"{endpoint}.recovery") for _ in range(8)]
    for client in clients * 16:
        with contextlib.suppress(zmq.Again):
            client.send_json({"request": "signals"}, zmq.DONTWAIT)
    daemon.wait_for_log("slow reader")
    with context.socket(zmq.REQ) as client:
        client.rcvtimeo = PATIENCE * 1000
        client.connect(f"{endpoint}.recovery")
        for _ in range(16):
            client.send_json({"request": "signals", "start": 5999})
            assert [message["seq"] for message in client.recv_json()["messages"]] == [6000]
    assert peak_memory(daemon.process) - before < 48 * MIB


@pytest.mark.parametrize("port", ["publishing", "recovery", "metrics", "feed"])
def test_more_connections_than_open_files_are_refused_and_the_recording_goes_on(tapewarp, context, port):
    config = publishing(ANY_PORT) + ZEROMQ + METRICS + record(checkpoint="1ms", rotate="1ms")
    daemon = Daemon(
        tapewarp, config, header="", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
    )
    target = urlsplit(feed_address(daemon) if port == "feed" else address(daemon, port))
    with contextlib.ExitStack() as stack:
        sender = stack.enter_context(context.socket(zmq.PUSH))
        sender.linger = 0
        sender.connect(feed_address(daemon))

        def trade(count):
            sender.send_string(HEADER + trades((count, 10)))
            daemon.wait_for_rows("tick.csv", count)

        trade(1)
        for _ in range(300):
            with contextlib.suppress(ConnectionError):
                stack.enter_context(socket.create_connection((target.hostname, target.port), PATIENCE))
        if port != "metrics":
            daemon.wait_for_log("a quarter of the limit on open files")
        written = metrics(daemon)["checkpoints_total"]
        trade(2)
        daemon.wait_for(lambda: metrics(daemon)["checkpoints_total"] > written, "a checkpoint")
        assert get(address(daemon, "metrics") + "/health") == (200, "ok\n")
        daemon.wait_for(lambda: len(os.listdir(f"/proc/{daemon.process.pid}/fd")) < 120, "free descriptors")
        daemon.stop()
    assert len(taped(tapewarp)) == 2


def test_a_subscriber_is_admitted_once_there_is_room(tapewarp, endpoint, subscribe):
    daemon = Daemon(tapewarp, publishing(endpoint, connections=1) + STDIN + METRICS)
    first = subscribe()
    await_status(first, "heartbeat")
    second = subscribe()
    heard = in_background(await_status, second, "heartbeat")
    daemon.wait_for(lambda: metrics(daemon)["refused_connections_total"] > 0, "a refusal")
    first.close()
    heard.result()


def test_the_limits_of_a_message_hold_for_all_its_parts_together(tapewarp, context):
    daemon = Daemon(tapewarp, EVERY_TRADE + ZEROMQ + METRICS, header="")
    padding = b"#" * (MIB - 1000)
    with context.socket(zmq.PUSH) as sender:
        sender.linger = 0
        sender.connect(feed_address(daemon))
        for price, parts in ((1, 2), (2, 3), (3, 2)):
            sender.send_multipart([(HEADER + trades((price, price))).encode(), *[padding] * parts])
        daemon.wait_for_rows("tick.csv", 2)
    assert column(tapewarp, "tick.csv", "price") == [1, 3]
    assert metrics(daemon)['feed_malformed_total{feed="mine"}'] == 1


@pytest.mark.parametrize(("port", "kind"), [("feed", b"PUSH"), ("recovery", b"DEALER")])
def test_a_message_that_never_ends_closes_its_connection(tapewarp, port, kind):
    daemon = Daemon(tapewarp, publishing(ANY_PORT) + ZEROMQ, header="")
    target = urlsplit(feed_address(daemon) if port == "feed" else address(daemon, port))
    # ZMTP 3.0 by hand, since a stock socket sends nothing before the last part.
    greeting = b"\xff" + bytes(8) + b"\x7f\3\0" + b"NULL".ljust(52, b"\0")
    ready = b"\5READY\13Socket-Type" + len(kind).to_bytes(4, "big") + kind
    part = b"\3" + (MIB // 2).to_bytes(8, "big") + b"#" * (MIB // 2)
    with socket.create_connection((target.hostname, target.port), PATIENCE) as sender:
        sender.sendall(greeting + b"\4" + bytes([len(ready)]) + ready)
        sent = []

        def is_closed():
            try:
                sender.sendall(part if len(sent) < 100 else b"\1\0")
            except ConnectionError:
                return True
            sent.append(1)
            return False

        wait_until(is_closed, "the end of the connection")
    assert len(sent) >= (32 if port == "feed" else 4)
    daemon.stop()


def test_sub_gets_every_signal_though_a_kill_left_its_request_unanswered(tapewarp, context, endpoint):
    script = Script(context)
    recovery = context.socket(zmq.ROUTER)
    recovery.rcvtimeo = PATIENCE * 1000
    recovery.bind(endpoint)
    sub = tapewarp.start("sub", script.endpoint, "signal/", "--recovery", endpoint)
    script.await_reader()
    script.send("status/", state="heartbeat", signals=0)
    for seq in (1, 2, 6):
        script.send("signal/s/A/", seq=seq)
    recovery.recv_multipart()
    script.send("signal/s/A/", seq=4, repeat=True)
    script.send("signal/s/A/", seq=7)
    script.send("status/", state="end", complete=True, signals=7)
    client, _ = recovery.recv_multipart()
    history = [{"topic": "signal/s/A/", "seq": seq} for seq in range(1, 8)]
    recovery.send_multipart([client, json.dumps({"run": "r", "next": 7, "messages": history}).encode()])
    result = finish(sub)
    assert sorted(json.loads(line)["seq"] for line in result.stdout.splitlines()) == list(range(1, 8))
    assert "lost" not in result.stderr


def test_sub_tells_a_new_signal_from_the_forgotten_one_whose_number_it_has(tapewarp, context):
    script = Script(context)
    sub = tapewarp.start("sub", script.endpoint, "signal/")
    script.await_reader()
    sent = [(1, 1, False), (2, 2, False), (3, 3, False), (1, 1, True), (2, 8, True), (3, 9, True)]
    for seq, second, repeat in sent:
        script.send("signal/s/A/", seq=seq, time=f"2027-01-01T00:00:0{second}.000000000Z", repeat=repeat)
    script.send("status/", state="end", complete=True)
    assert [json.loads(line)["time"][18] for line in finish(sub).stdout.splitlines()] == list("12389")


def printing(tapewarp):
    return Daemon(tapewarp, EVERY_TRADE + STDIN + METRICS + record(), out=(), stdout=subprocess.PIPE)


def test_signals_wait_for_an_unread_stdout_while_the_recording_goes_on(tapewarp):
    daemon = printing(tapewarp)
    health = address(daemon, "metrics") + "/health"
    daemon.send(many_trades(5000))
    daemon.wait_for(lambda: metrics(daemon)["ticks_total"] == 5000, "the ticks")
    daemon.wait_for(lambda: get(health)[1].startswith("stdout has not been read for "), "the fault")
    assert get(health)[0] == 503
    printed = in_background(daemon.process.stdout.readlines)
    daemon.wait_for(lambda: get(health) == (200, "ok\n"), "health")
    daemon.stop()
    assert len(printed.result()) == 1 + 5000


@pytest.mark.parametrize("closed", [False, True])
def test_a_reader_of_stdout_can_neither_end_the_recording_nor_hold_up_a_stop(tapewarp, closed):
    daemon = printing(tapewarp)
    if closed:
        daemon.process.stdout.close()
        daemon.send(many_trades(1))
        daemon.wait_for_log("The recording goes on")
        assert get(address(daemon, "metrics") + "/health")[0] == 503
    daemon.send(many_trades(5000 - closed, closed))
    daemon.wait_for(lambda: metrics(daemon)["ticks_total"] == 5000, "the ticks")
    daemon.stop()
    assert len(taped(tapewarp)) == 5000
    assert "printed" in daemon.log


def test_a_full_stderr_holds_nothing_up(tapewarp):
    unread, full = os.pipe2(os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(full, bytes(4096))
    os.set_blocking(full, True)
    daemon = Daemon(tapewarp, EVERY_TRADE + STDIN + record(), wait=False, stderr=full)
    daemon.end(HEADER + trades((1, 10)) + "nonsense\n" + trades((2, 11)))
    assert taped(tapewarp).price.tolist() == [10, 11]
    os.close(unread)
    os.close(full)


@pytest.mark.parametrize("command", ["replay", "run", "ticks"])
def test_a_symbol_cannot_drive_the_terminal(tapewarp, command):
    ticks = HEADER + trades((1, 10, "\x1b[31mA\x9b2J\x07"))
    config = ["-c", tapewarp.write("live.toml", EVERY_TRADE + STDIN)]
    arguments = {"replay": ["-", *config], "run": config, "ticks": ["-"]}[command]
    ours, theirs = pty.openpty()
    tapewarp(command, *arguments, input=ticks, stdout=theirs)
    os.close(theirs)
    screen = b""
    with contextlib.suppress(OSError):
        while more := os.read(ours, 1 << 16):
            screen += more
    os.close(ours)
    assert b",?[31mA?2J?," in screen
    assert "\x1b[31mA\x9b2J\x07".encode() in tapewarp(command, *arguments, input=ticks).stdout


def test_the_example_records_where_the_unit_may_write(tapewarp):
    unit = (ROOT / "packaging/tapewarp.service").read_text()
    assert "\nStateDirectory=tapewarp\n" in unit
    variable = re.search(r"^Environment=(\w+)=/var/lib/tapewarp$", unit, re.MULTILINE)[1]
    example = (ROOT / "examples/live.toml").read_text()
    (tapewarp.folder / "etc").mkdir()
    config = tapewarp.write("etc/tapewarp.toml", STDIN + example[example.index("[record]") :])
    tapewarp("run", "-c", config, input=HEADER + trades((1, 10)), env=os.environ | {variable: "."})
    assert len(tapes(tapewarp)) == 1
    assert os.listdir(config.parent) == ["tapewarp.toml"]


def test_a_folder_that_may_not_be_written_is_a_fault_that_no_restart_mends(tapewarp):
    config = tapewarp.write("live.toml", EVERY_TRADE + STDIN + record(dir="etc/tapes"))
    (tapewarp.folder / "etc").mkdir(0o555)
    # In a user namespace of its own, even root obeys the mode.
    unprivileged = ["unshare", "-U"] if os.geteuid() == 0 else []
    if subprocess.run([*unprivileged, "true"], check=False).returncode:
        pytest.skip("root may write anywhere, and there is no user namespace")
    command = [*unprivileged, tapewarp.path, "run", "-c", config]
    result = subprocess.run(command, input="", capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert result.returncode == 2
    assert "Permission denied. Set `dir` of [record]" in result.stderr


def test_a_thousand_frames_with_files_take_little_memory(tapewarp):
    config = "".join(f'[frames.f{n}]\nevery = "trade"\nvalues.x = "price + {n}"\n' for n in range(1000))
    daemon = Daemon(tapewarp, config + STDIN)
    daemon.send(many_trades(2000))
    daemon.wait_for_rows("f999.csv", 2000)
    assert peak_memory(daemon.process) < 300 * MIB
    daemon.stop(signal.SIGTERM)


def test_symbols_past_the_limit_are_taped_and_reported_and_the_others_go_on(tapewarp):
    limit = 1 << 22
    config = '[frames.tick]\nevery = "trade"\nsignals.big = "price > 1"\n' + STDIN + METRICS + record()
    daemon = Daemon(tapewarp, config)
    daemon.send("".join(f"{T0},S{n},1,1\n" for n in range(limit)))
    daemon.send(trades((1, 2, "NEW"), (2, 3, "S7"), (3, 4, "NEWER"), (4, 5, "NEW"), (5, 6, "S8")))
    daemon.wait_for_rows("signals.csv", 2)
    found = metrics(daemon)
    assert (found["surplus_ticks_total"], found['feed_malformed_total{feed="mine"}']) == (3, 0)
    status, faults = get(address(daemon, "metrics") + "/health")
    assert (status, "more symbols than the limit" in faults) == (503, True)
    daemon.kill()
    assert column(tapewarp, "signals.csv", "symbol") == ["S7", "S8"]
    surplus = tapewarp("ticks", "tapes/surplus").table()
    assert (surplus.symbol.tolist(), surplus.price.tolist()) == (["NEW", "NEWER", "NEW"], [2, 4, 5])
