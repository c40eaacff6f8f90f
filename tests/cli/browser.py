"""Drives a headless Chromium through its DevTools protocol, over a pair of pipes."""

import base64
import io
import itertools
import json
import os
import select
import shutil
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest

PATIENCE = 120  # seconds


class Tab:
    def __init__(self, commands, answers):
        self._commands, self._answers = commands, answers
        self._unread = b""
        self._numbers = itertools.count(1)
        self._session = {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **parameters):
        number = next(self._numbers)
        request = {"id": number, "method": method, "params": parameters, **self._session}
        os.write(self._commands, json.dumps(request).encode() + b"\0")
        while True:
            while b"\0" not in self._unread:
                assert select.select([self._answers], [], [], PATIENCE)[0], f"{method} hangs"
                received = os.read(self._answers, 1 << 20)
                assert received, "the browser has gone"
                self._unread += received
            text, self._unread = self._unread.split(b"\0", 1)
            message = json.loads(text)
            if message.get("id") == number:
                assert "error" not in message, message
                return message["result"]
            self.events.append(message)

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_for(self, expression, meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while not self.evaluate(f"Boolean({expression})"):
            assert time.monotonic() < deadline and not self.errors(), (expression, self.errors())
            meanwhile()
            time.sleep(0.1)

    def open(self, path, width=1000, height=800, touch=False):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=touch)
        self.call("Emulation.setTouchEmulationEnabled", enabled=touch)
        self.call("Page.navigate", url=path.as_uri())
        self.wait_for("location.protocol == 'file:' && document.readyState == 'complete'")

    def errors(self):
        """Uncaught exceptions, and whatever the page's policy blocked."""
        return [event["params"] for event in self.events
                if event["method"] == "Runtime.exceptionThrown"
                or event["method"] == "Log.entryAdded"
                and event["params"]["entry"]["level"] == "error"]

    def requests(self):
        return [event["params"]["request"]["url"] for event in self.events
                if event["method"] == "Network.requestWillBeSent"]

    def box(self, selector):
        """Scrolls an element into view, and returns its left, top, width and height."""
        return self.evaluate(f"""(element => {{
            element.scrollIntoView({{block: "center"}});
            const {{left, top, width, height}} = element.getBoundingClientRect();
            return [left, top, width, height];
        }})(document.querySelector({json.dumps(selector)}))""")

    def picture(self, selector):
        """What an element looks like once it has come to rest, as rows of RGB from 0 to 1."""
        from matplotlib.image import imread
        left, top, width, height = map(round, self.box(selector))
        screens, deadline = [], time.monotonic() + PATIENCE
        while len(screens) < 3 or len(set(screens[-3:])) > 1:
            assert time.monotonic() < deadline, "the picture keeps changing"
            self.evaluate("new Promise(requestAnimationFrame)")
            screens.append(self.call("Page.captureScreenshot", optimizeForSpeed=True)["data"])
        screen = imread(io.BytesIO(base64.b64decode(screens[-1])))
        return screen[top:top + height, left:left + width, :3]

    def mouse(self, kind, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)

    def hover(self, place, until):
        """Stirs the mouse at `place()`, since a page that is busy drawing drops some moves."""
        shifts = itertools.cycle([0, 1, 0, -1])

        def stir():
            x, y = place()
            self.mouse("mouseMoved", x + next(shifts), y)

        self.wait_for(until, stir)

    def drag(self, selector, touch=False):
        """From an element's middle towards its right."""
        left, top, width, height = self.box(selector)
        path = [{"x": left + share * width, "y": top + height / 2}
                for share in np.linspace(0.5, 0.75, 3)]
        if touch:
            for kind, points in [("touchStart", path[:1]), *(("touchMove", [at]) for at in path),
                                 ("touchEnd", [])]:
                self.call("Input.dispatchTouchEvent", type=kind, touchPoints=points)
            return
        self.mouse("mouseMoved", **path[0])
        self.mouse("mousePressed", **path[0], button="left", buttons=1, clickCount=1)
        for at in path[1:]:
            self.mouse("mouseMoved", **at, button="left", buttons=1)
        self.mouse("mouseReleased", **path[-1], button="left", clickCount=1)


@contextmanager
def browser_tab(profile):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not installed")
    (their_input, commands), (answers, their_output) = os.pipe(), os.pipe()
    # Chromium expects the pipes as descriptors 3 and 4. SwiftShader is WebGL without a GPU.
    process = subprocess.Popen(
        ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, "--headless",
         "--remote-debugging-pipe", "--use-angle=swiftshader", "--enable-unsafe-swiftshader",
         "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", f"--user-data-dir={profile}",
         *["--no-sandbox"] * (os.geteuid() == 0)],
        stdin=their_input, stdout=their_output, stderr=subprocess.DEVNULL)
    os.close(their_input)
    os.close(their_output)
    try:
        yield Tab(commands, answers)
    finally:
        os.close(commands)  # This ends the browser.
        os.close(answers)
        try:
            process.wait(10)
        finally:
            process.kill()
