# SPDX-License-Identifier: MIT
"""Drives a headless Chromium through its DevTools pipe, with real input events."""

import base64
import fcntl
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

PATIENCE_S = 180
COMMAND_FD, REPLY_FD = 3, 4
FLAGS = [
    "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
    "--no-first-run", "--hide-scrollbars", "--remote-debugging-pipe",
    "--disable-background-networking", "--disable-component-update",
    "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Browser:
    """One tab. `problems` and `requests` are of the page that is open."""

    def __init__(self):
        if not shutil.which("chromium"):
            raise unittest.SkipTest("chromium is not installed")
        self.home = tempfile.TemporaryDirectory(prefix="vivscope-browser-",
                                                ignore_cleanup_errors=True)
        self.downloads = Path(self.home.name) / "downloads"
        self.launch()
        self.unread = b""
        self.last_id = 0
        self.session = None
        self.events = []
        self.call("Browser.setDownloadBehavior", behavior="allowAndName",
                  downloadPath=str(self.downloads), eventsEnabled=True)
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target,
                                 flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def launch(self):
        their_commands, self.commands = os.pipe()
        self.replies, their_replies = os.pipe()

        def place_pipes():
            spare = [fcntl.fcntl(fd, fcntl.F_DUPFD, REPLY_FD + 1)
                     for fd in (their_commands, their_replies)]
            os.dup2(spare[0], COMMAND_FD)
            os.dup2(spare[1], REPLY_FD)

        self.process = subprocess.Popen(
            ["chromium", *FLAGS, f"--user-data-dir={self.home.name}/profile"],
            env={**os.environ, "HOME": self.home.name}, close_fds=False,
            preexec_fn=place_pipes, start_new_session=True,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(their_commands)
        os.close(their_replies)

    def close(self):
        os.close(self.commands)  # Chromium ends when its pipe does.
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        os.close(self.replies)
        self.home.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            if not select.select([self.replies], [], [], PATIENCE_S)[0]:
                raise TimeoutError("Chromium does not answer")
            more = os.read(self.replies, 1 << 20)
            if not more:
                raise EOFError("Chromium has ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": params}
        if self.session:
            command["sessionId"] = self.session
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.last_id:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def seen(self, method, since=0):
        return [event["params"] for event in self.events[since:] if event["method"] == method]

    def open(self, path, scripts=True, width=1280, height=800, scale=1, fragment=""):
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)
        self.events = []
        self.url = Path(path).resolve().as_uri()
        self.call("Page.navigate", url=self.url + fragment)
        while not self.seen("Page.loadEventFired"):
            self.receive()

    @property
    def problems(self):
        self.evaluate("0")
        return [entry for method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled",
                                     "Log.entryAdded", "Page.javascriptDialogOpening")
                for entry in self.seen(method)]

    @property
    def requests(self):
        urls = [sent["request"]["url"] for sent in self.seen("Network.requestWillBeSent")]
        return [url for url in urls if url != self.url and not url.startswith(("data:", "blob:"))]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def each(self, selector, expression):
        """An expression of `node`, for each visible element that matches."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             f".filter((node) => node.checkVisibility())"
                             f".map((node) => {expression})")

    def first(self, selector, expression):
        return self.evaluate(
            f"((node) => {expression})([...document.querySelectorAll({json.dumps(selector)})]"
            f".find((node) => node.checkVisibility()))")

    def text(self, selector):
        return self.first(selector, "node.textContent")

    def rows(self, table):
        return self.each(f"{table} > tbody > tr",
                         "[...node.cells].map((cell) => cell.innerText.trim())")

    def point(self, selector, share=0.5):
        """Scrolls to an element, and gives a point `share` of the way across."""
        box = self.first(selector, "(node.scrollIntoView({block: 'center'}),"
                                   " node.getBoundingClientRect().toJSON())")
        return {"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2}

    def mouse(self, kind, point, count=1):
        self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=count, **point)

    def click(self, selector, share=0.5, times=1):
        point = self.point(selector, share)
        for count in range(1, times + 1):
            self.mouse("mousePressed", point, count)
            self.mouse("mouseReleased", point, count)

    def type(self, selector, text):
        """Replaces a field's text as a keyboard would, and stays in the field."""
        self.click(selector, 0.3)
        self.first(selector, "node.select()")
        self.call("Input.insertText", text=str(text))

    def shows(self, selector):
        """Whether all of an element is on the screen."""
        return self.first(selector, "(({top, bottom}) => top >= 0 && bottom <= innerHeight + 1)"
                                    "(node.getBoundingClientRect())")

    def back(self):
        self.call("Runtime.evaluate", awaitPromise=True, expression="""new Promise((done) => {
            addEventListener("popstate", () => requestAnimationFrame(() => setTimeout(done)));
            history.back();
        })""")

    def drag(self, selector, from_share, to_share):
        self.mouse("mousePressed", self.point(selector, from_share))
        self.mouse("mouseMoved", self.point(selector, to_share))
        self.mouse("mouseReleased", self.point(selector, to_share))

    def press(self, *keys):
        for key in keys:
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key)

    def fill(self, selector, value):
        self.first(selector, f"(node.value = {json.dumps(str(value))},"
                             " node.dispatchEvent(new Event('change', {bubbles: true})))")

    def download(self, selector):
        """Clicks, and returns the bytes of the file that the page saves."""
        since = len(self.events)
        self.click(selector)
        while not (done := [progress for progress in self.seen("Browser.downloadProgress", since)
                            if progress["state"] == "completed"]):
            self.receive()
        return (self.downloads / done[0]["guid"]).read_bytes()

    def screenshot(self, path, selector=None):
        """Of the first screen, or of the whole of one element."""
        options = {}
        if selector:
            clip = self.first(selector, "(({x, y, width, height}) => ({x, y: y + scrollY, width,"
                                        " height, scale: 1}))(node.getBoundingClientRect())")
            options = {"clip": clip, "captureBeyondViewport": True}
        picture = self.call("Page.captureScreenshot", **options)["data"]
        Path(path).write_bytes(base64.b64decode(picture))
