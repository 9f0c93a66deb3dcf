"""The Compose file as Compose reads it, with each service's command run as a process."""

import json
import os
import re
import unittest

from host import REPOSITORY, Host, attempt, succeed

CONFIG = ["docker-compose", "--file", REPOSITORY / "deploy/compose.yaml", "--env-file", os.devnull, "config"]
PATH = {"PATH": os.environ["PATH"]}
SECRETS = {"PROOFMARK_TOKEN": "one", "PROOFMARK_WORKER_TOKEN": "two", "PROOFMARK_REDIS_PASSWORD": "three"}


class Compose(unittest.TestCase):
    def test_it_needs_each_secret(self):
        for name in SECRETS:
            done = attempt(*CONFIG, env=PATH | SECRETS | {name: ""})
            self.assertIn(f"required variable {name}", done.stderr)

    def test_the_services_grade_together(self):
        host = Host()
        self.addCleanup(host.close)
        services = json.loads(succeed(*CONFIG, "--format=json", env=PATH | SECRETS))["services"]
        self.assertFalse(services["worker"]["networks"].keys() & services["redis"]["networks"].keys())
        addresses = {name: host.address() for name in services}

        def variables(name):
            def translate(value):
                value = re.sub(r"(?<=//)\w+", lambda service: addresses[service[0]], value)
                return value.replace("0.0.0.0", addresses[name])

            given = services[name]["environment"].items()
            return PATH | {key: translate(value) for key, value in given if value is not None}

        def start(name, command, healthy):
            process = host.start(*command, env=variables(name))
            process.until("it is healthy", lambda: attempt(*healthy, env=variables(name)).returncode == 0)

        ping = services["redis"]["healthcheck"]["test"][1].replace("-h redis", f"-h {addresses['redis']}")
        start("redis", [*services["redis"]["command"], "--bind", addresses["redis"]], ["sh", "-c", ping])
        coordinator = services["coordinator"]
        start("coordinator", ["proofmark", *coordinator["command"]], coordinator["healthcheck"]["test"][1:])
        host.start("proofmark", *services["worker"]["command"], env=variables("worker"))

        for setting, value in [("appendonly", "yes"), ("appendfsync", "always"), ("maxmemory-policy", "noeviction")]:
            answer = succeed("redis-cli", "-h", addresses["redis"], "config", "get", setting, env=variables("redis"))
            self.assertEqual(answer.split(), [setting, value])
        out, course = host.folder(), REPOSITORY / "examples/demo/hot-days"
        succeed("proofmark", "submit", course, "--jobs=test", "--out", out, env=variables("coordinator"))
        self.assertIn("hot-days,right,100.0,ok,4,4,", (out / "grades.csv").read_text())
