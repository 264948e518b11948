"""Publishers for the tests of subscribers."""

import json
import os
import shlex

import zmq
from support import EVERY_TRADE, PATIENCE

ANY_PORT = "tcp://127.0.0.1:*"


def keygen(tapewarp):
    """The public key, and an environment with the secret one."""
    variables = dict(word.split("=", 1) for word in shlex.split(tapewarp("keygen").stdout.decode()))
    return variables["TAPEWARP_CURVE_PUBLIC"], os.environ | variables


class Script:
    """A stock publisher that sends what a test tells it to."""

    def __init__(self, context):
        self.socket = context.socket(zmq.XPUB)
        self.socket.rcvtimeo = PATIENCE * 1000
        self.socket.bind(ANY_PORT)
        self.endpoint = self.socket.last_endpoint.decode()

    def await_reader(self):
        while self.socket.recv() != b"\1status/":
            pass

    def send(self, topic, **fields):
        self.socket.send_multipart([topic.encode(), json.dumps({"run": "r", "seq": 1} | fields).encode()])


def publishing(endpoint, **keys):
    """A configuration with a signal on each trade, and a recovery socket on a free port."""
    keys = {"endpoint": endpoint, "recovery": ANY_PORT} | keys
    return (
        EVERY_TRADE + "[publish]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    )
