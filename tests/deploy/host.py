"""Runs programs on loopback for a test, and ends whatever it started."""

import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]

# Only turns a hang into a failure.
PATIENCE = 300

# How many addresses a host has.
ADDRESSES = 16


def eventually(what, look):
    """The first true answer of `look`."""
    began = time.monotonic()
    while not (found := look()):
        assert time.monotonic() - began < PATIENCE, f"waited in vain until {what}"
        time.sleep(0.1)
    return found


def attempt(*command, **options):
    return subprocess.run(command, check=False, capture_output=True, text=True, timeout=PATIENCE, **options)


def succeed(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


class Process(subprocess.Popen):
    def __init__(self, command, folder, env):
        self.log = folder / "log"
        with self.log.open("w") as log:
            super().__init__(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def until(self, what, look):
        """As `eventually`, but fails at once if this process ends."""

        def look_while_alive():
            assert self.poll() is None, f"{self.args[0]} ended: {self.log.read_text()}"
            return look()

        return eventually(what, look_while_alive)


class Host:
    def __init__(self):
        self.root = tempfile.TemporaryDirectory()
        # A worker that is started as root runs its programs as `nobody`.
        os.chmod(self.root.name, 0o755)
        self.processes = []
        # Each server gets a loopback address of its own, so that it can keep its usual ports.
        network = f"127.{random.randint(1, 254)}.{random.randint(1, 254)}"
        self.addresses = [f"{network}.{number + 1}" for number in range(ADDRESSES)]
        self.unused = list(self.addresses)

    def address(self):
        return self.unused.pop()

    def folder(self):
        folder = Path(tempfile.mkdtemp(dir=self.root.name))
        folder.chmod(0o755)
        return folder

    def start(self, *command, env=None):
        self.processes.append(Process(command, self.folder(), env))
        return self.processes[-1]

    def certificate(self, name):
        """A folder with the files of a TLS Secret, for `name` and for every address of this host."""
        folder = self.folder()
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -config /dev/null -days 1"
        names = ",".join([f"DNS:{name}", *(f"IP:{address}" for address in self.addresses)])
        for details in [
            "-subj /CN=authority -keyout ca.key -out ca.crt -addext basicConstraints=critical,CA:TRUE",
            f"-subj /CN=server -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key -addext subjectAltName={names}",
        ]:
            succeed(*new.split(), *details.split(), cwd=folder)
        (folder / "ca.key").unlink()
        return folder

    def close(self):
        for process in reversed(self.processes):
            process.kill()
            process.wait()
        self.root.cleanup()
