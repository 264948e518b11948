"""Real nats-server processes on loopback, links to them that a test can cut, and daemons that use them."""

import asyncio
import itertools
import json
import os
import random
import shutil
import signal
import socket
import struct
import subprocess
import threading
from contextlib import ExitStack, suppress
from http.client import HTTPException

import mold
import zmq
from daemon_support import Daemon, get, record, wait_until
from support import PATIENCE, Program, assert_same_files, read_csv

SESSION = b"000010059B"
DATE = "2025-01-06"
# Daemons that read a market on their own must agree, however the machine delays them. So no bar closes
# without the feed, and the grace is so long that the clock believes each of the market's times at once.
CLOCK = 'grace = "2s"\nmax_wait = "10m"\n'
FRAMES = """
[frames.bar]
every = "10s"
values = { fast = "ema(close, 2)", slow = "sma(close, 4)", heat = "rank(volume)" }
signals.golden = "cross_above(fast, slow)"
[frames.tick]
every = "trade"
values = { z = "zscore(price, 10)", total = "cumsum(size)" }
signals.spike = "z > 1 and size > 1"
"""
SIGNALS = CLOCK + FRAMES
# A daemon with this lease takes over only from a leader that resigns, so a slow machine changes no role.
LONG_LEASE = "1h"
SHORT_LEASE = "1s"
UDP_PORTS = itertools.count(20_000)


def listener():
    return socket.create_server(("127.0.0.1", 0))


def own_udp_url():
    """A standby binds it late. So it is at an address of this process's, and below the ephemeral ports."""
    return f"udp://{socket.inet_ntoa((0x7F800000 + os.getpid()).to_bytes(4))}:{next(UDP_PORTS)}"


class Link:
    """Forwards TCP to a port. While it is cut, connections stay open and nothing passes."""

    def __init__(self, target):
        self.target = target
        self.passes = threading.Event()
        self.passes.set()
        self.sock = listener()
        self.port = self.sock.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self.join, args=(self.sock.accept()[0],), daemon=True).start()

    def join(self, near):
        self.passes.wait()
        with near, suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as far:
            back = threading.Thread(target=self.pump, args=(far, near), daemon=True)
            back.start()
            self.pump(near, far)
            back.join()

    def pump(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                self.passes.wait()
                sink.sendall(data)
        self.passes.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.passes.set()
        self.sock.shutdown(socket.SHUT_RDWR)
        self.sock.close()


class Brokers:
    """With more than one, every route goes through a link."""

    def __init__(self, tapewarp, count=1, settings=""):
        self.folder = tapewarp.folder
        places = [str(tapewarp.path.parent), os.environ["PATH"], "/usr/sbin"]
        self.program = shutil.which("nats-server", path=os.pathsep.join(places))
        assert self.program, "install nats-server"
        self.closing = ExitStack()
        self.ports = [self.reserve_port() for _ in range(count)]
        route_ports = [self.reserve_port() for _ in range(count)]
        self.routes = {
            (a, b): self.link(route_ports[b]) for a in range(count) for b in range(count) if a != b
        }
        # What the servers tell each other of their addresses leads nowhere, so they keep to the links.
        nowhere = self.reserve_port()
        for number, port in enumerate(self.ports):
            routes = [f"nats://127.0.0.1:{link.port}" for (a, _), link in self.routes.items() if a == number]
            cluster = {"name": "test", "listen": f"127.0.0.1:{route_ports[number]}", "routes": routes}
            cluster["advertise"] = f"127.0.0.1:{nowhere}"
            (self.folder / f"nats{number}.conf").write_text(
                f'server_name: n{number}\nlisten: "127.0.0.1:{port}"\n'
                + f"jetstream {{ store_dir: nats{number} }}\n"
                + (f"cluster: {json.dumps(cluster, indent=1)}\n" if routes else "")
                + settings
            )
        self.processes = [None] * count
        for number in range(count):
            self.start(number)

    def reserve_port(self):
        """No other test is given it, and a server can still listen on it."""
        sock = self.closing.enter_context(socket.socket())
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sock.bind(("127.0.0.1", 0))
        return sock.getsockname()[1]

    def link(self, port):
        link = Link(port)
        self.closing.callback(link.close)
        return link

    def start(self, number):
        log = self.folder / f"nats{number}.log"
        starts = log.read_text().count("Server is ready") if log.exists() else 0
        command = [self.program, "-c", f"nats{number}.conf", "-l", log]
        self.processes[number] = subprocess.Popen(command, cwd=self.folder)
        wait_until(lambda: log.exists() and log.read_text().count("Server is ready") > starts, "nats-server")

    def kill(self, number):
        self.processes[number].kill()
        self.processes[number].wait()

    def ask(self, question):
        """Repeats `await question(jetstream)`, with NATS's own Python client, until it has an answer."""
        import nats  # noqa: PLC0415 A host that only runs the GPU tests may lack it.

        async def run():
            urls = [f"nats://127.0.0.1:{port}" for port in self.ports]
            with suppress(nats.errors.Error, OSError):
                async with await nats.connect(urls, allow_reconnect=False) as client:
                    return await question(client.jetstream())

        return wait_until(lambda: asyncio.run(run()), "an answer of JetStream")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for number in range(len(self.processes)):
            self.kill(number)
        self.closing.close()


def cluster_table(ports, scheme="nats", **keys):
    keys = {"servers": [f"{scheme}://127.0.0.1:{port}" for port in ports], "name": "desk"} | keys
    return "[cluster]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


class Node:
    """A daemon with a folder, links and sockets of its own, which outlast its restarts."""

    def __init__(self, tapewarp, brokers, name, feed, formulas=SIGNALS, recording=None, **cluster):
        self.name = name
        self.program = Program(tapewarp.path, tapewarp.folder / name)
        self.program.folder.mkdir()
        brokers.closing.callback(self.program.close)
        self.links = [brokers.link(port) for port in brokers.ports]
        self.endpoint = f"tcp://127.0.0.1:{brokers.reserve_port()}"
        self.formulas = formulas
        self.feed = feed
        self.tables = f'[publish]\nendpoint = "{self.endpoint}"\n'
        self.tables += "[metrics]\nport = 0\n" + record(**(recording or {}))
        self.keys = {"node": name, "lease": LONG_LEASE} | cluster
        self.set_keys()
        self.daemon = None

    def set_keys(self, **keys):
        self.cluster = cluster_table([link.port for link in self.links], **(self.keys | keys))
        return self

    @property
    def config(self):
        return self.formulas + self.feed + self.tables + self.cluster

    def start(self, *arguments, until=None, **options):
        self.daemon = Daemon(self.program, self.config, *arguments, wait=False, **options)
        if until:
            self.daemon.wait_for_log(until)
        return self

    def lead(self, *arguments, **options):
        return self.start(*arguments, until="running, and", **options)

    def stand_by(self, *arguments, **options):
        self.start(*arguments, until="standing by", **options)
        return self

    def get(self, path):
        """No status while it joins the cluster again."""
        with suppress(OSError, IndexError, HTTPException):
            return get(self.daemon.log.rsplit("metrics on ", 1)[1].split()[0] + path)
        return None, ""

    def wait_for_health(self, status, text):
        def is_so():
            reply = self.get("/health")
            return reply[0] == status and text in reply[1]

        self.daemon.wait_for(is_so, repr(text))

    def metric(self, name):
        lines = self.get("/metrics")[1].splitlines()
        return next((float(line.split()[-1]) for line in lines if line.startswith(f"tapewarp_{name} ")), -1)

    def catch_up(self, leader):
        sequence = leader.metric("cluster_sequence")
        self.daemon.wait_for(lambda: self.metric("cluster_sequence") > sequence > 0, "the log's end")

    @property
    def leads(self):
        log = self.daemon.log
        return self.daemon.process.poll() is None and log.rfind("running, and") > log.rfind(
            "joins the cluster again"
        )

    def files(self):
        return {path.name: path.read_bytes() for path in self.program.folder.glob("out/*.csv")}

    def table(self, name):
        """The rows that are whole so far."""
        return read_csv(wait_until(lambda: self.files()[name].rpartition(b"\n")[0], "a header"))

    def wait(self):
        assert self.daemon.process.wait(PATIENCE) == 0, self.daemon.log

    def pause(self):
        self.daemon.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.daemon.process.send_signal(signal.SIGCONT)


class Market(mold.Sender):
    """An ITCH session of trades that goes to several daemons, and far faster than its events' times."""

    def __init__(self, ticks, symbols=8, late=False):
        super().__init__()
        chance = random.Random(ticks)
        prices = [1_000_000] * symbols
        self.messages = []
        for number in range(1, ticks + 1):
            symbol = chance.randrange(symbols)
            prices[symbol] += 100 * chance.randint(-9, 9)
            stamp = 34_200_000 + 200 * number - (5000 if late and number % 37 == 0 else 0)
            head = struct.pack(">cHH", b"P", symbol + 1, 0) + (stamp * 10**6).to_bytes(6)
            name = f"S{symbol}".ljust(8).encode()
            # A takeover can close a bar a trade later, so no trade around there gives a signal.
            size = 1 if 5 <= number % 50 < 20 else chance.randint(2, 500)
            body = struct.pack(">QcI8sIQ", 0, b"B", size, name, prices[symbol], number)
            self.messages.append(head + body)
        self.sessions[SESSION] = self.messages
        self.sent = 0
        self.last = None
        self.is_flowing = False
        self.lock = threading.RLock()
        self.pacer = threading.Thread(target=self.pace)

    def __enter__(self):
        self.pacer.start()
        return super().__enter__()

    def __exit__(self, *_):
        self.closing.set()
        self.pacer.join()
        super().__exit__()

    def feed(self, requests=True):
        url = own_udp_url()
        self.lines.append(mold.address_of(url))
        table = f'[feeds.us]\ntype = "itch"\nurl = "{url}"\ndate = "{DATE}"\nstop_at_end = true\n'
        table += 'stale_after = "0s"\n'
        return table + (f'requests = "{self.requests}"\ngap_timeout = "1m"\n' if requests else "")

    def broadcast(self, datagram):
        self.last = datagram
        for line in self.lines:
            self.sock.sendto(datagram, line)

    def advance(self, count):
        with self.lock:
            for at in range(self.sent, min(self.sent + count, len(self.messages)), 20):
                messages = self.messages[at : min(at + 20, self.sent + count)]
                self.broadcast(mold.pack(SESSION, at + 1, messages))
            self.sent = min(self.sent + count, len(self.messages))

    def pace(self):
        """A repeat of the last packet shows a gap as a heartbeat would, but moves no clock."""
        while not self.closing.wait(0.04):
            with self.lock:
                if self.last:
                    self.broadcast(self.last)
                if self.is_flowing:
                    self.advance(4)

    def pause(self):
        with self.lock:
            self.is_flowing = False

    def finish(self):
        """Ends the session where it stands."""
        with self.lock:
            self.pause()
            self.broadcast(mold.HEAD.pack(SESSION, self.sent + 1, mold.END))


class Listener:
    """A stock SUB socket for the signals of some endpoints, as (topic, JSON text)."""

    def __init__(self, context, *endpoints):
        self.signals = []
        self.statuses = []
        self.closing = threading.Event()
        self.thread = threading.Thread(target=self.listen, args=(context, endpoints))

    def listen(self, context, endpoints):
        with context.socket(zmq.SUB) as sub:
            sub.subscribe("signal/")
            sub.subscribe("status/")
            for endpoint in endpoints:
                sub.connect(endpoint)
            while sub.poll(50) or not self.closing.is_set():
                if sub.poll(0):
                    topic, body = (part.decode() for part in sub.recv_multipart())
                    if topic == "status/":
                        self.statuses.append(json.loads(body))
                    else:
                        self.signals.append((topic, body))

    def __enter__(self):
        self.thread.start()
        wait_until(lambda: self.statuses, "a heartbeat")
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.thread.join()


def alone(tapewarp, brokers, market, formulas=SIGNALS):
    """A daemon without a cluster, on the same market."""
    node = Node(tapewarp, brokers, "alone", market.feed(), formulas)
    node.cluster = ""
    return node.lead()


def pair(tapewarp, brokers, market, **keys):
    return [Node(tapewarp, brokers, name, market.feed(), **keys) for name in "ab"]


def assert_is_tail(files, whole):
    assert files.keys() == whole.keys()
    for name, data in files.items():
        header, rows = data.split(b"\n", 1)
        assert rows
        assert whole[name].startswith(header)
        assert whole[name].endswith(b"\n" + rows)


def content(text):
    """A signal, less what may differ between two runs or two deliveries."""
    return {
        key: value for key, value in json.loads(text).items() if key not in ("run", "repeat", "recovered")
    }


def send(market, count, *nodes):
    """And waits until those have computed it."""
    market.advance(count)
    for node in nodes:
        node.daemon.wait_for_rows("tick.csv", market.sent)


def end(market, *nodes):
    market.finish()
    for node in nodes:
        node.wait()


def stop_reference(market, reference):
    """Returns its files. An end of the session could close a bar by each daemon's own clock."""
    market.pause()
    send(market, 0, reference)
    reference.daemon.stop()
    return reference.files()


def wait_for_files(node, expected):
    try:
        node.daemon.wait_for(lambda: node.files() == expected, "the same files")
    except AssertionError:
        assert_same_files(node.files(), expected)
        raise


def count_signals(files):
    return files["signals.csv"].count(b"\n") - 1


def stored_signals(brokers, count):
    """All that their stream has, once that is at least `count`."""

    async def all_of_them(jetstream):
        last = (await jetstream.stream_info("tapewarp_desk_signals")).state.last_seq
        if last < count:
            return None
        return [await jetstream.get_msg("tapewarp_desk_signals", n) for n in range(1, last + 1)]

    return brokers.ask(all_of_them)


async def stored_checkpoint(jetstream):
    return (await (await jetstream.object_store("tapewarp_desk")).get("checkpoint")).data


async def log_state(jetstream):
    return (await jetstream.stream_info("tapewarp_desk_log")).state


def overrun_the_log(brokers, market, leader):
    """Until it has dropped all that it holds now, and the entry after."""
    last = brokers.ask(log_state).last_seq
    while brokers.ask(log_state).first_seq <= last + 1:
        assert market.sent < len(market.messages)
        send(market, 1000, leader)
