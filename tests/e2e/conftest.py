import os
import signal
import sys
import tempfile
from pathlib import Path

import pytest
import zmq
from cluster_support import Brokers
from recorded_day import make_recorded_day
from support import HEADER, PATIENCE, ROOT, Program

PROGRAM = Path(os.environ.get("TAPEWARP", ROOT / "build/tapewarp")).resolve()
# The build leaves the Python package beside the program.
os.environ["PYTHONPATH"] = str(PROGRAM.parent / "python")
sys.path.insert(0, os.environ["PYTHONPATH"])
# A shell starts its background jobs with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def program_path():
    if not PROGRAM.is_file():
        pytest.exit(f"{PROGRAM} is missing: run scripts/build.sh, or set TAPEWARP", returncode=1)
    return PROGRAM


@pytest.fixture
def tapewarp(program_path, tmp_path):
    program = Program(program_path, tmp_path)
    yield program
    program.close()


@pytest.fixture(scope="session")
def shared_tapewarp(program_path, tmp_path_factory):
    """For fixtures that several tests share."""
    program = Program(program_path, tmp_path_factory.mktemp("shared"))
    yield program
    program.close()


@pytest.fixture(scope="session")
def recordings():
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("the recordings in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def real_day(recordings):
    return recordings / "csv/us_20131007.csv.gz"


@pytest.fixture(scope="session")
def market(shared_tapewarp):
    """Tick CSV of 200 seconds in 40 symbols."""
    shared_tapewarp("synth", "--symbols", 40, "--ticks", 10_000, "--rate", 50, "-o", "market.csv")
    return shared_tapewarp.folder / "market.csv"


@pytest.fixture(scope="session")
def market_files(shared_tapewarp, market):
    files = shared_tapewarp.files(market)
    assert sorted(files) == ["bar.csv", "signals.csv", "tick.csv"]
    for name in (b"golden", b"hot", b"spike"):
        assert files["signals.csv"].count(name) > 20
    return files


@pytest.fixture(scope="session")
def recorded_day(program_path, tmp_path_factory):
    return make_recorded_day(Program(program_path, tmp_path_factory.mktemp("day")))


@pytest.fixture(scope="session")
def no_gpu_reason(shared_tapewarp):
    """Empty where the CUDA back end runs."""
    # A stream may be long, so `auto` tries the card for it.
    stream = shared_tapewarp.replay("-", "--threads", 1, input=HEADER + "1700000000,A,1,1\n")
    choice = stream.stderr.splitlines()[0]
    return "" if "back end cuda" in choice else choice


@pytest.fixture
def brokers(tapewarp):
    with Brokers(tapewarp) as running:
        yield running


@pytest.fixture
def endpoint():
    # pytest's own folders can be too long for a socket's path.
    with tempfile.TemporaryDirectory() as folder:
        yield f"ipc://{folder}/socket"


@pytest.fixture
def context():
    context = zmq.Context()
    yield context
    context.destroy(linger=0)


@pytest.fixture
def subscribe(context, endpoint):
    """Connects a stock SUB socket to `endpoint`, for some topics and for status/."""
    sockets = []

    def connect(*topics):
        socket = context.socket(zmq.SUB)
        sockets.append(socket)
        socket.rcvtimeo = PATIENCE * 1000
        for topic in (*topics, "status/"):
            socket.subscribe(topic)
        socket.connect(endpoint)
        return socket

    return connect
