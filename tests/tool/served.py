"""Starts `mpelog view`, and asks it questions."""

import http.client
import json
import os
import re
import signal
import subprocess
import time

from logs import ToolCase


class ServerCase(ToolCase):
    def serve(self, *arguments, **variables):
        settings = "BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION", "SLURM_SUBMIT_HOST"
        environment = {key: value for key, value in os.environ.items() if key not in settings}
        self.server = subprocess.Popen(
            [self.tool, "view", "a.slog", *arguments],
            cwd=self.directory,
            env={**environment, "TMPDIR": str(self.directory), **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(self.server.communicate, timeout=60)
        self.addCleanup(self.server.terminate)
        self.greeting = ""
        while line := self.server.stdout.readline():
            self.greeting += line
            if "Ctrl-C" in line:
                break
        if not self.greeting and "without libmicrohttpd" in self.server.stderr.read():
            self.skipTest("the tool was built without libmicrohttpd")
        found = re.search(r"http://127\.0\.0\.1:(\d+)/([0-9a-f]{32})/\S*", self.greeting)
        self.address, self.port, self.token = found[0], int(found[1]), found[2]

    def request(self, path, host="127.0.0.1", method="GET"):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        self.addCleanup(connection.close)
        connection.putrequest(method, path, skip_host=True)
        if host is not None:
            connection.putheader("Host", host)
        connection.endheaders()
        response = connection.getresponse()
        return response.status, response.read().decode()

    def ask(self, route):
        return self.request(f"/{self.token}/{route}")

    def answer(self, route):
        while "working" in (answer := json.loads(self.ask(route)[1])):
            time.sleep(0.01)
        return answer

    def stop(self):
        self.server.send_signal(signal.SIGTERM)
        self.assertEqual((self.server.wait(60), self.server.stderr.read()), (0, ""))
