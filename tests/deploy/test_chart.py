"""The Helm chart, on a real API server that enforces the `restricted` level of Pod Security."""

import http.client
import json
import unittest
from contextlib import closing
from urllib.parse import urlencode

from host import PATIENCE, REPOSITORY, Host, attempt, succeed
from kube import CRDS, ControlPlane, Namespace, Node, selects

CHART = REPOSITORY / "deploy/chart"
DEMO = REPOSITORY / "examples/demo"

EVERYTHING = {
    "image": {"pullSecrets": ["registry"]},
    "tokens": {"courses": ["cs101", "cs102"]},
    "tls": {"secret": "tls"},
    "redis": {"tlsSecret": "redis-tls"},
    "coordinator": {"settings": {"keep-days": 30, "max-submissions": 1000000}, "nodeSelector": {"disk": "ssd"}},
    "worker": {"autoscaling": {"enabled": True}, "tolerations": [{"key": "spot", "operator": "Exists"}]},
    "pools": [
        {"name": "fast", "jobs": ["test", "similarity"], "slots": 1},
        {"name": "deep", "jobs": ["check", "proof"], "slots": 3, "memoryPerSlotMib": 2000},
        {"name": "spare", "replicas": 0, "autoscaling": {"enabled": False}},
    ],
    "networkPolicy": {"clients": [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "mooc"}}}]},
    "monitoring": {
        "prometheusUrl": "http://prometheus.monitoring.svc:9090",
        "serviceMonitor": {"enabled": True, "interval": "1s", "labels": {"release": "metrics"}},
        "rules": {"enabled": True, "runbook": "https://wiki.example/runbook"},
        "dashboards": {"enabled": True},
    },
}


def setUpModule():
    global plane
    host = Host()
    unittest.addModuleCleanup(host.close)
    plane = ControlPlane(host)


def component(pod):
    return pod["metadata"]["labels"]["app.kubernetes.io/component"]


def of(pods, name):
    return [pod for pod in pods if component(pod) == name]


def connections(namespace, pods):
    """Each (from, to, port) that the NetworkPolicies let through, among the pods and some other namespaces."""
    policies = [policy["spec"] for policy in namespace.get("networkpolicies")]
    ends = {component(pod): pod for pod in pods} | dict.fromkeys(["mooc", "monitoring", "kube-system", "database"])

    def is_peer(peer, name):
        if "podSelector" in peer:
            return ends[name] and selects(peer["podSelector"]["matchLabels"], ends[name])
        return peer["namespaceSelector"]["matchLabels"] == {"kubernetes.io/metadata.name": name}

    def lets(name, direction, side, other, port):
        mine = [policy for policy in policies if direction in policy["policyTypes"] and is_peer(policy, name)]
        return not mine or any(
            (not rule.get(side) or any(is_peer(peer, other) for peer in rule[side]))
            and (not rule.get("ports") or any(entry["port"] == port for entry in rule["ports"]))
            for policy in mine
            for rule in policy.get(direction.lower(), [])
        )

    return {
        (source, target, port)
        for source in ends
        for target in ends
        for port in [53, 443, 6379, 6380, 7410, 7411, 7412]
        if (ends[source] or ends[target])
        and lets(source, "Egress", "to", target, port)
        and lets(target, "Ingress", "from", source, port)
    }


class Prometheus:
    """Scrapes a node as the namespace's ServiceMonitors say, and has its PrometheusRule."""

    def __init__(self, node):
        namespace, folder, jobs = node.namespace, node.host.folder(), []
        for monitor in namespace.get("servicemonitors"):
            [endpoint] = monitor["spec"]["endpoints"]
            labels = monitor["spec"]["selector"]["matchLabels"]
            [service] = [service for service in namespace.get("services") if selects(labels, service)]
            labels = {"namespace": namespace.name, "service": service["metadata"]["name"]}
            job = {
                "job_name": monitor["metadata"]["name"] + "-monitor",
                "scrape_interval": endpoint["interval"],
                "scheme": endpoint.get("scheme", "http"),
                "static_configs": [{"targets": node.endpoints(service, endpoint["port"]), "labels": labels}],
                "relabel_configs": [
                    {"target_label": rule["targetLabel"], "replacement": rule["replacement"]}
                    for rule in endpoint["relabelings"]
                ],
            }
            if tls := endpoint.get("tlsConfig"):
                (folder / "ca").write_text(namespace.secret(tls["ca"]["secret"]["name"])[tls["ca"]["secret"]["key"]])
                job["tls_config"] = {"ca_file": "ca", "server_name": tls["serverName"]}
            jobs.append(job)
        [rules] = namespace.get("prometheusrules")
        (folder / "rules").write_text(json.dumps(rules["spec"]))
        config = {"global": {"evaluation_interval": "1s"}, "rule_files": ["rules"], "scrape_configs": jobs}
        (folder / "config").write_text(json.dumps(config))
        self.address = f"{node.host.address()}:9090"
        self.process = node.host.start(
            "prometheus",
            f"--config.file={folder}/config",
            "--storage.tsdb.path=data",
            f"--web.listen-address={self.address}",
        )
        self.process.until("it is ready", lambda: "Server is ready" in self.process.log.read_text())

    def values(self, query):
        with closing(http.client.HTTPConnection(self.address)) as connection:
            connection.request("GET", "/api/v1/query?" + urlencode({"query": query}))
            return [float(series["value"][1]) for series in json.load(connection.getresponse())["data"]["result"]]

    def reaches(self, query, values):
        self.process.until(f"{query} gives {values}", lambda: self.values(query) == values)


class Chart(unittest.TestCase):
    def setUp(self):
        self.host = Host()
        self.addCleanup(self.host.close)

    def start_helm_test(self, namespace):
        """`helm test`, which waits for its pod's status, and that pod."""
        helm = self.host.start("helm", "test", "--namespace", namespace.name, "proofmark", env=plane.env)
        [pod] = helm.until("the test's pod is admitted", lambda: of(namespace.get("pods"), "test"))
        return helm, pod

    def test_a_pod_that_breaks_the_level_is_refused(self):
        namespace = Namespace(plane, "refusal")
        namespace.install({})
        spec = of(namespace.pods(5), "worker")[0]["spec"]
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "copy"}, "spec": spec}
        create = ["create", "--dry-run=server", "--filename=-"]
        namespace.kubectl(*create, input=json.dumps(pod))
        del spec["securityContext"]["seccompProfile"]
        with self.assertRaisesRegex(AssertionError, 'violates PodSecurity "restricted'):
            namespace.kubectl(*create, input=json.dumps(pod))

    def test_the_defaults_start_and_an_upgrade_keeps_the_tokens(self):
        namespace = Namespace(plane, "defaults")
        namespace.install({})
        pods, node = namespace.pods(5), Node(self.host, namespace)
        for name in ["redis", "coordinator", "worker"]:
            pod = of(pods, name)[0]
            node.run(pod).await_ready()
            self.assertFalse(pod["spec"]["enableServiceLinks"] or pod["spec"]["automountServiceAccountToken"])
            self.assertTrue(pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"])
        budgets = [budget["spec"]["selector"]["matchLabels"] for budget in namespace.get("poddisruptionbudgets")]
        for pod in of(pods, "coordinator") + of(pods, "worker"):
            self.assertEqual(sum(selects(budget, pod) for budget in budgets), 1)
        self.assertEqual(
            connections(namespace, pods + [self.start_helm_test(namespace)[1]]),
            {(name, "kube-system", 53) for name in ["coordinator", "worker", "test"]}
            | {(name, "coordinator", 7410) for name in ["coordinator", "worker", "test"]}
            | {("coordinator", "redis", 6379), ("monitoring", "coordinator", 7411), ("monitoring", "worker", 7412)},
        )

        before = namespace.secret("proofmark")
        namespace.install({"tokens": {"courses": ["cs101"]}})
        after = namespace.secret("proofmark")
        self.assertEqual(after, before | {"course-cs101": after["course-cs101"]})
        self.assertEqual(len(set(after.values())), 4)

    def test_an_external_redis_and_an_existing_secret(self):
        namespace, address = Namespace(plane, "external"), self.host.address()
        self.host.start("redis-server", "--bind", address, "--port", "6380", "--requirepass", "p@ss/word")
        literals = ["--from-literal=token=operator", "--from-literal=worker-token=worker"]
        namespace.kubectl("create", "secret", "generic", "mine", *literals)
        namespace.kubectl("create", "secret", "generic", "theirs", "--from-literal=redis-password=p@ss/word")
        database = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "database"}}}
        namespace.install(
            {
                "tokens": {"existingSecret": "mine"},
                "redis": {"external": {"url": f"redis://{address}:6380/2", "passwordSecret": "theirs"}},
                "networkPolicy": {"externalRedis": [database], "monitoring": [], "dns": []},
            }
        )
        pods, node = namespace.pods(4), Node(self.host, namespace)
        for name in ["coordinator", "worker"]:
            self.assertIn(node.run(of(pods, name)[0]).await_ready().env["PROOFMARK_TOKEN"], ["operator", "worker"])
        self.assertEqual(namespace.get("statefulsets"), [])
        self.assertEqual(
            connections(namespace, pods),
            {("worker", "coordinator", 7410), ("coordinator", "coordinator", 7410), ("coordinator", "database", 6380)},
        )

    def test_with_everything_on_it_scales_and_grades_the_demo(self):
        namespace = Namespace(plane, "everything")
        for secret, service in [("tls", "proofmark"), ("redis-tls", "proofmark-redis")]:
            files = self.host.certificate(f"{service}.everything.svc")
            namespace.kubectl("create", "secret", "generic", secret, f"--from-file={files}")
        namespace.install(EVERYTHING)
        pods, node = namespace.pods(5), Node(self.host, namespace)
        self.check_custom_objects(namespace)
        self.assertLessEqual(
            {("mooc", "coordinator", 7410), ("mooc", "coordinator", 7411)}, connections(namespace, pods)
        )

        redis = node.run(of(pods, "redis")[0]).await_ready()
        coordinator, _ = [node.run(pod).await_ready() for pod in of(pods, "coordinator")]
        deep, fast = [node.run(pod).await_ready() for pod in of(pods, "worker")]
        self.assertEqual(deep.container["resources"]["limits"], {"memory": f"{3 * 2000 + 256 + 256}Mi"})
        for worker in [deep, fast]:
            self.assertNotIn("tls.key", worker.files())
            self.assertNotIn(coordinator.env["PROOFMARK_TOKEN"], worker.env.values())
        prometheus = Prometheus(node)
        for job in ["coordinator", "worker"]:
            prometheus.reaches(f'sum(up{{job="proofmark-{job}"}})', [2])
        prometheus.reaches("proofmark_redis_durable", [1, 1])

        helm, pod = self.start_helm_test(namespace)
        test = node.run(pod).process
        self.assertEqual(test.wait(PATIENCE), 0, test.log.read_text())
        succeeded = json.dumps({"status": {"phase": "Succeeded"}})
        namespace.kubectl("patch", "pod", pod["metadata"]["name"], "--subresource=status", "--patch", succeeded)
        self.assertEqual(helm.wait(PATIENCE), 0, helm.log.read_text())

        for worker in [deep, fast]:
            worker.process.terminate()
            self.assertEqual(worker.process.wait(PATIENCE), 0, worker.process.log.read_text())
        course = coordinator.env | {"PROOFMARK_TOKEN": namespace.secret("proofmark")["course-cs102"]}
        batch = succeed("proofmark", "submit", DEMO, "--no-cache", env=course).strip()
        succeed("proofmark", "submit", DEMO, "--no-cache", "--jobs=similarity", env=course)
        # Either pool would prepare the assignments of the first batch, and only one serves the second.
        assignments = sum(path.is_dir() for path in DEMO.iterdir())
        scalers = namespace.get("scaledobjects")
        queries = [scaler["spec"]["triggers"][0]["metadata"]["query"] for scaler in scalers]
        for query, jobs in zip(queries, [assignments, 2 * assignments], strict=True):
            prometheus.reaches(query, [jobs])

        redis.process.kill()
        redis.process.wait()
        prometheus.reaches(queries[0], [])
        prometheus.reaches('ALERTS{alertname="ProofmarkRedisDown", namespace="everything"}', [1])
        self.assertEqual([coordinator.passes(probe) for probe in ["livenessProbe", "readinessProbe"]], [True, False])
        self.assertEqual([redis.passes(probe) for probe in ["livenessProbe", "readinessProbe"]], [False, False])
        redis.start()
        coordinator.await_ready()
        self.assertIn("running", succeed("proofmark", "status", batch, env=course))

    def check_custom_objects(self, namespace):
        deployments = {thing["metadata"]["name"] for thing in namespace.get("deployments")}
        scalers = namespace.get("scaledobjects")
        for scaler in scalers:
            self.assertIn(scaler["spec"]["scaleTargetRef"]["name"], deployments)
            self.assertEqual(scaler["spec"]["triggers"][0]["metadata"]["ignoreNullValues"], "false")
        [group] = namespace.get("prometheusrules")[0]["spec"]["groups"]
        for rule in group["rules"]:
            self.assertEqual(rule["expr"].count('{namespace="everything", job='), rule["expr"].count("{"))
            self.assertEqual(rule["annotations"]["runbook"], f"https://wiki.example/runbook#{rule['alert'].lower()}")
        [dashboards] = namespace.get("configmaps")
        files = (REPOSITORY / "dashboards/grafana").iterdir()
        self.assertEqual(
            {name: json.loads(text) for name, text in dashboards["data"].items()},
            {file.name: json.loads(file.read_text()) for file in files},
        )

        manifest = succeed("helm", "get", "manifest", "--namespace", namespace.name, "proofmark", env=plane.env)
        apply = ["apply", "--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict", "--filename=-"]
        namespace.kubectl(*apply, input=manifest)
        for field in ["readinessProbe"] + (["maxReplicaCount", "relabelings", "expr"] if CRDS else []):
            with self.assertRaisesRegex(AssertionError, f"{field}Misspelt"):
                namespace.kubectl(*apply, input=manifest.replace(f" {field}:", f" {field}Misspelt:"))

    def test_values_that_cannot_work_are_refused(self):
        scaled = {"monitoring": EVERYTHING["monitoring"]}
        for values, message in [
            ({"worker": {"slot": 4}}, "slot"),
            ({"worker": {"memoryPerSlotMib": 512}}, "memoryPerSlotMib"),
            ({"pools": [{"name": "a", "jobs": ["prove"]}]}, "jobs"),
            ({"pools": [{"slots": 1}]}, "name"),
            ({"pools": [{"name": "a"}, {"name": "a"}]}, "two pools are named a"),
            ({"coordinator": {"settings": {"token": "seen by all"}}}, "token"),
            ({"redis": {"external": {"url": "redis://:password@cache"}}}, "url"),
            ({"redis": {"external": {"url": "redis://cache"}}}, "networkPolicy.externalRedis"),
            ({"worker": {"autoscaling": {"enabled": True}}}, "monitoring.prometheusUrl"),
            ({"worker": {"autoscaling": {"enabled": True, "minReplicas": 21}}} | scaled, "minReplicas above"),
        ]:
            with self.subTest(values):
                done = attempt("helm", "template", CHART, "--values=-", input=json.dumps(values), env=plane.env)
                self.assertIn(message, done.stderr.partition("Error:")[2])
