"""Stock Firefox, which Playwright cannot drive, behind the few calls of its pages that we use.

It speaks Marionette, Firefox's own protocol: JSON messages, each after its length and a colon.
"""

import contextlib
import json
import socket
import subprocess
import time

KEYS = {"Enter": "\ue007", "Tab": "\ue004", "ArrowUp": "\ue013", "ArrowDown": "\ue015"}


def once_there(find):
    for _ in range(3000):
        if found := find():
            return found
        time.sleep(0.02)
    raise TimeoutError("Firefox wrote no file")


@contextlib.contextmanager
def launched(program, folder):
    (downloads := folder / "downloads").mkdir()
    settings = {
        "marionette.port": 0,
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "browser.sessionhistory.max_total_viewers": 0,  # so that going back loads a page again
    }
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(v)});\n" for name, v in settings.items())
    (folder / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", folder]
    command.append("--remote-allow-system-access")  # for `set_viewport_size`
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            noted = folder / "MarionetteActivePort"
            port = int(once_there(lambda: noted.exists() and noted.read_text()))
            with (
                socket.create_connection(("127.0.0.1", port), 60) as line,
                line.makefile("rwb") as s,
            ):
                yield Page(s, downloads)
        finally:
            process.terminate()


class Page:
    def __init__(self, stream, downloads):
        self._stream, self._downloads = stream, downloads
        self._receive()  # a greeting
        self._ask("NewSession")
        self._ask("SetWindowRect", width=1500, height=1500)

    def _receive(self):
        length = b""
        while not length.endswith(b":"):
            length += self._stream.read(1) or b"closed:"
        return json.loads(self._stream.read(int(length[:-1])))

    def _ask(self, command, module="WebDriver", **options):
        message = json.dumps([0, 0, f"{module}:{command}", options]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result and result.get("value")

    def _element(self, selector):
        (found,) = self._ask("FindElement", using="css selector", value=selector).values()
        return found

    def goto(self, address):
        self._ask("Navigate", url=address)
        self._watch()

    def _watch(self):
        self.evaluate("() => { window.faults = []; onerror = (text) => faults.push(text); }")

    @property
    def url(self):
        return self._ask("GetCurrentURL")

    def reload(self):
        self._ask("Refresh")
        self._watch()

    def set_viewport_size(self, size):
        """The window has borders and a least width, so size the frame that holds the page."""
        script = """const { style } = gBrowser.selectedBrowser;
            style.minWidth = style.maxWidth = `${arguments[0].width}px`;
            style.minHeight = style.maxHeight = `${arguments[0].height}px`;"""
        self._ask("SetContext", "Marionette", value="chrome")
        self._ask("ExecuteScript", script=script, args=[size])
        self._ask("SetContext", "Marionette", value="content")

    def swipe(self, points):
        first, *others = ({"type": "pointerMove", "x": x, "y": y} for x, y in points)
        moves = [first, {"type": "pointerDown", "button": 0}, *others]
        finger = {"type": "pointer", "id": "finger", "parameters": {"pointerType": "touch"}}
        actions = [*moves, {"type": "pointerUp", "button": 0}]
        self._ask("PerformActions", actions=[finger | {"actions": actions}])

    def go_back(self):
        self._ask("Back")

    def evaluate(self, function, argument=None):
        return self._ask(
            "ExecuteScript", script=f"return ({function})(...arguments)", args=[argument]
        )

    def inner_text(self, selector):
        return self.evaluate("(s) => document.querySelector(s).innerText", selector)

    def input_value(self, selector):
        return self.evaluate("(s) => document.querySelector(s).value", selector)

    def click(self, selector):
        self._ask("ElementClick", id=self._element(selector))

    def fill(self, selector, text):
        self.evaluate("(s) => { document.querySelector(s).value = ''; }", selector)
        self._ask("ElementSendKeys", id=self._element(selector), text=text)

    def press(self, selector, key):
        self._ask("ElementSendKeys", id=self._element(selector), text=KEYS.get(key, key))

    def download(self, selector):
        def finished():
            files = list(self._downloads.iterdir())
            return (
                len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size and files
            )

        self.click(selector)
        (file,) = once_there(finished)
        content = file.read_bytes()
        file.unlink()
        return file.name, content

    def pdf(self):
        self._ask("Print")
