"""Samples a model that is served over HTTP by UM-Bridge's protocol, version 1.0.

    python3 um_bridge.py             starts a small server on loopback, and samples its model
    python3 um_bridge.py URL NAME    samples another server's model of 2 inputs and 5 outputs

The model is Newton's cooling: readings exp(u0 - exp(u1) t) at five times. `Remote` is all that a
client needs. Under mpirun each rank has a server of its own, and so could a real model.
"""

import json
import sys
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

import eigenbayes as eb

Array = NDArray[Any]

TIMES = np.arange(5.0)
READINGS = [2.02, 1.19, 0.75, 0.43, 0.28]


class Remote:
    """A served model with one input and one output."""

    def __init__(self, url: str, name: str) -> None:
        self._connection = HTTPConnection(urlsplit(url).netloc)
        self._name = name
        if float(self._ask("GET", "/Info")["protocolVersion"]) != 1:
            raise RuntimeError(f"{url} speaks another version of the protocol")
        self.has_gradient = self._ask("POST", "/ModelInfo")["support"]["Gradient"]
        self.size, = self._ask("POST", "/InputSizes")["inputSizes"]

    def _ask(self, verb: str, path: str, **keys: Any) -> Any:
        body = json.dumps({"name": self._name, "config": {}, **keys}).encode()
        self._connection.request(verb, path, body if verb == "POST" else None,
                                 {"Content-Type": "application/json"})
        answer = json.load(self._connection.getresponse())
        if "error" in answer:
            raise RuntimeError("{type}: {message}".format(**answer["error"]))
        return answer

    def forward(self, u: Array) -> Any:
        return self._ask("POST", "/Evaluate", input=[u.tolist()])["output"][0]

    def gradient(self, u: Array, weights: Array) -> Any:
        return self._ask("POST", "/Gradient", input=[u.tolist()], sens=weights.tolist(), inWrt=0,
                         outWrt=0)["output"]


class Server(BaseHTTPRequestHandler):
    """Serves the model "cooling", without derivatives."""

    protocol_version = "HTTP/1.1"
    wbufsize = -1  # An answer in one packet is not held back for an acknowledgement.

    def do_GET(self) -> None:
        self._answer({"protocolVersion": 1.0, "models": ["cooling"]})

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if request["name"] != "cooling":
            self._refuse("ModelNotFound", "the only model is cooling")
        elif self.path == "/ModelInfo":
            self._answer({"support": {"Evaluate": True, "Gradient": False, "ApplyJacobian": False,
                                      "ApplyHessian": False}})
        elif self.path == "/InputSizes":
            self._answer({"inputSizes": [2]})
        elif self.path == "/OutputSizes":
            self._answer({"outputSizes": [len(TIMES)]})
        elif self.path != "/Evaluate":
            self._refuse("UnsupportedFeature", "the model can only be evaluated")
        elif np.shape(request["input"]) != (1, 2):
            self._refuse("InvalidInput", "the model takes one vector of 2 numbers")
        else:
            log_start, log_rate = request["input"][0]
            self._answer({"output": [np.exp(log_start - np.exp(log_rate) * TIMES).tolist()]})

    def _refuse(self, kind: str, message: str) -> None:
        self._answer({"error": {"type": kind, "message": message}}, 400)

    def _answer(self, content: dict[str, Any], status: int = 200) -> None:
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each of thousands of requests would tell nothing."""


def serve() -> str:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Server)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


if __name__ == "__main__":
    model = Remote(*(sys.argv[1:] or (serve(), "cooling")))
    print(eb.sample(eb.GaussianPrior.independent(np.zeros(model.size), 1), forward=model.forward,
                    gradient=model.gradient if model.has_gradient else None, data=READINGS,
                    sigma=0.02, quantities={"rate": lambda u: float(np.exp(u[1]))}))
