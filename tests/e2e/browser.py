"""Headless Chromium, driven through its DevTools pipe."""
import base64
import json
import os
import subprocess

KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36, "ArrowLeft": 37,
             "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __init__(self, folder):
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", "chromium",
             "--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe",
             "--disable-background-networking", "--disable-component-update", "--no-first-run",
             "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server",
             f"--user-data-dir={folder}/browser", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0,
            env={**os.environ, "HOME": str(folder)})
        self.count, self.unread, self.events, self.session = 0, b"", [], {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        """It ends when its pipe does."""
        self.process.communicate()

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read(1 << 20)
            assert more, "the browser has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def send(self, method, **params):
        self.count += 1
        self.process.stdin.write(json.dumps({"id": self.count, "method": method, "params": params,
                                             **self.session}).encode() + b"\0")
        while (message := self.receive()).get("id") != self.count:
            pass
        assert "result" in message, message
        return message["result"]

    def open(self, path, width=1200, scheme="light"):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=800,
                  deviceScaleFactor=1, mobile=False)
        self.send("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        while not self.events_of("Page.loadEventFired") or not self.value(
                "location.protocol == 'file:' && document.readyState == 'complete'"):
            self.receive()

    def events_of(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def value(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.value(f"Array.from(document.querySelectorAll({json.dumps(selector)}),"
                          " (each) => each.innerText)")

    def press(self, *keys):
        """Each is a character, or a name in KEY_CODES."""
        for key in keys:
            text = "\r" if key == "Enter" else "" if key in KEY_CODES else key
            for kind in ("keyDown", "keyUp"):
                self.send("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def screenshot(self, path):
        width, height = self.value("[innerWidth, document.documentElement.scrollHeight]")
        path.write_bytes(base64.b64decode(self.send(
            "Page.captureScreenshot", captureBeyondViewport=True,
            clip={"x": 0, "y": 0, "width": width, "height": height, "scale": 1})["data"]))
