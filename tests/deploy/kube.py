"""A real control plane on loopback, and in place of a node, the means to run a pod as a process."""

import base64
import http.client
import json
import os
import re
import secrets
import ssl

from host import REPOSITORY, attempt, succeed

# A folder with the real definitions of these kinds. Without it, any content is taken for them.
CRDS = os.environ.get("CRDS")
CUSTOM_KINDS = [
    ("monitoring.coreos.com", "v1", "ServiceMonitor"),
    ("monitoring.coreos.com", "v1", "PrometheusRule"),
    ("keda.sh", "v1alpha1", "ScaledObject"),
]


class ControlPlane:
    def __init__(self, host):
        address, token = host.address(), secrets.token_hex()
        folder = host.certificate("kubernetes")
        (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        cluster = {"server": f"https://{address}:6443", "certificate-authority": f"{folder}/ca.crt"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (folder / "config").write_text(json.dumps(config))
        (folder / "config").chmod(0o600)
        # Nothing of the user's own clusters.
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "KUBECONFIG": f"{folder}/config"}
        clients, peers = f"http://{address}:2379", f"http://{address}:2380"
        host.start(
            "etcd",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            env=self.env,
        )
        server = host.start(
            "kube-apiserver",
            f"--etcd-servers={clients}",
            f"--bind-address={address}",
            f"--advertise-address={address}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=192.0.2.0/24",
            f"--tls-cert-file={folder}/tls.crt",
            f"--tls-private-key-file={folder}/tls.key",
            f"--token-auth-file={folder}/tokens",
            "--service-account-issuer=test",
            f"--service-account-key-file={folder}/tls.crt",
            f"--service-account-signing-key-file={folder}/tls.key",
            env=self.env,
        )
        server.until("it is ready", lambda: attempt("kubectl", "get", "--raw=/readyz", env=self.env).returncode == 0)
        self.controllers = host.start(
            "kube-controller-manager",
            f"--kubeconfig={folder}/config",
            "--controllers=deployment,replicaset,statefulset,serviceaccount",
            "--leader-elect=false",
            "--secure-port=0",
            env=self.env,
        )
        if CRDS:
            self.kubectl("create", "--filename", CRDS)
        else:
            for kind in CUSTOM_KINDS:
                self.kubectl("create", "--filename=-", input=json.dumps(open_definition(*kind)))
        self.kubectl("wait", "--for=condition=Established", "--timeout=300s", "crd", "--all")

    def kubectl(self, *arguments, **options):
        return succeed("kubectl", *arguments, env=self.env, **options)


def open_definition(group, version, kind):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


def selects(labels, thing):
    return labels.items() <= thing["metadata"].get("labels", {}).items()


class Namespace:
    """One that enforces the `restricted` level of Pod Security."""

    def __init__(self, plane, name):
        self.plane, self.name = plane, name
        plane.kubectl("create", "namespace", name)
        plane.kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
        plane.controllers.until("it has an account", lambda: self.get("serviceaccounts"))

    def kubectl(self, *arguments, **options):
        return self.plane.kubectl("--namespace", self.name, *arguments, **options)

    def get(self, kinds):
        return json.loads(self.kubectl("get", kinds, "--output=json"))["items"]

    def secret(self, name):
        data = json.loads(self.kubectl("get", "secret", name, "--output=json"))["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def install(self, values):
        chart = REPOSITORY / "deploy/chart"
        command = ["helm", "upgrade", "--install", "--namespace", self.name, "proofmark", chart, "--values=-"]
        succeed(*command, env=self.plane.env, input=json.dumps(values))

    def pods(self, count):
        """Waits for the controllers to make this many, and fails if one is refused."""

        def look():
            refusals = [event["message"] for event in self.get("events") if event["reason"] == "FailedCreate"]
            assert not refusals, refusals
            pods = self.get("pods")
            return len(pods) == count and pods

        return self.plane.controllers.until(f"there are {count} pods", look)


class Node:
    """Runs a pod's command with its variables, Secrets and volumes, but with no image and no container.

    Mounts become folders, the pod's IP a loopback address, and a Service's name the address of one of its pods.
    """

    def __init__(self, host, namespace):
        self.host, self.namespace, self.running = host, namespace, []

    def run(self, pod):
        return RunningPod(self, pod)

    def endpoints(self, service, port):
        """`ADDRESS:PORT` of each running pod behind the port of this name or number."""
        [target] = [entry["targetPort"] for entry in service["spec"]["ports"] if port in (entry["name"], entry["port"])]
        pods = [running for running in self.running if selects(service["spec"]["selector"], running.pod)]
        return [f"{running.address}:{running.ports[target]}" for running in pods]

    def resolve(self, match):
        [service] = [service for service in self.namespace.get("services") if service["metadata"]["name"] == match[1]]
        return self.endpoints(service, int(match[2]))[0]


class RunningPod:
    def __init__(self, node, pod):
        self.node, self.pod, self.address = node, pod, node.host.address()
        [self.container] = pod["spec"]["containers"]
        self.ports = {port["name"]: port["containerPort"] for port in self.container.get("ports", [])}
        # At once, since a coordinator's variables name its own Service.
        node.running.append(self)
        volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        self.paths = {mount["mountPath"]: self.fill(volumes[mount["name"]]) for mount in self.container["volumeMounts"]}
        self.env = {"PATH": os.environ["PATH"], "TMPDIR": str(self.paths.get("/tmp", "/nonexistent"))}
        for variable in self.container["env"]:
            self.env[variable["name"]] = self.value(variable)
        command = self.container.get("command", ["proofmark"]) + self.container.get("args", [])
        self.command = [self.translate(word) for word in command]
        self.start()

    def start(self):
        self.process = self.node.host.start(*self.command, env=self.env)

    def fill(self, volume):
        folder = self.node.host.folder()
        if "secret" in volume:
            data = self.node.namespace.secret(volume["secret"]["secretName"])
            for item in volume["secret"].get("items", [{"key": key, "path": key} for key in data]):
                (folder / item["path"]).write_text(data[item["key"]])
        return folder

    def value(self, variable):
        match variable.get("valueFrom"):
            case {"secretKeyRef": {"name": name, "key": key}}:
                return self.node.namespace.secret(name)[key]
            case {"fieldRef": {"fieldPath": "status.podIP"}}:
                return self.address
        return self.translate(variable["value"])

    def translate(self, text):
        paths = {**self.paths, "/usr/share/proofmark/demo": REPOSITORY / "examples/demo"}
        text = re.sub("|".join(paths), lambda path: str(paths[path[0]]), text)
        text = re.sub(rf"([\w-]+)\.{self.node.namespace.name}\.svc:(\d+)", self.node.resolve, text)
        return re.sub(r"\$\((\w+)\)", lambda name: self.env[name[1]], text.replace("0.0.0.0", self.address))

    def passes(self, probe):
        probe = self.container[probe]
        if "exec" in probe:
            return attempt(*probe["exec"]["command"], env=self.env).returncode == 0
        get = probe["httpGet"]
        if get["scheme"] == "HTTPS":
            # As a kubelet, which checks no certificate.
            context = ssl.create_default_context()
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            connection = http.client.HTTPSConnection(self.address, self.ports[get["port"]], context=context)
        else:
            connection = http.client.HTTPConnection(self.address, self.ports[get["port"]])
        try:
            connection.request("GET", get["path"])
            return connection.getresponse().status == 200
        except ConnectionError:
            return False
        finally:
            connection.close()

    def await_ready(self):
        self.process.until("it is ready", lambda: self.passes("readinessProbe"))
        assert self.passes("livenessProbe")
        return self

    def files(self):
        return {file.name for folder in self.paths.values() for file in folder.iterdir()}
