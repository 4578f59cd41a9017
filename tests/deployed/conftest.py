"""Real services on loopback, and a project that an installed wheel wrote. `make test-cluster`."""

import itertools
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import urllib.request
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import docker
import numpy as np
import pytest
from ruamel.yaml import YAML
from tenacity import Retrying, stop_after_delay, wait_fixed

from whatsig.datasets import audio
from whatsig.datasets.store import Split, open_dataset
from whatsig.recordings.wav import write_wav

ROOT = Path(__file__).parents[2]
BASE = "localhost/whatsig-test/base:bookworm"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


class Servers:
    """Starts programs, and ends them with the session."""

    def __init__(self, stack, folder):
        self.stack, self.folder, self._ports = stack, folder, itertools.count(21000)

    def port(self):
        """A free one, below those that the kernel hands to outgoing connections."""
        for port in self._ports:
            with suppress(OSError), socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
                return port
        raise AssertionError

    def start(self, name, command, ready=None, **options):
        """`ready` is a URL, or a function, that fails until the server is up."""
        log = self.folder / f"{name}.log"
        options = {"cwd": self.folder, "stderr": subprocess.STDOUT, **options}
        with log.open("w") as output:
            words = list(map(str, command))
            process = subprocess.Popen(words, stdout=output, start_new_session=True, **options)
        self.stack.callback(self.stop, process)
        probe = (
            (lambda: urllib.request.urlopen(ready, timeout=10)) if isinstance(ready, str) else ready
        )
        try:
            stop = stop_after_delay(300) | (lambda _: process.poll() is not None)
            Retrying(stop=stop, wait=wait_fixed(0.5), reraise=True)(probe or bool)
        except Exception as error:
            pytest.fail(f"{name} did not start: {error}\n{log.read_text()[-3000:]}")
        return process

    @staticmethod
    def stop(process):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGINT)
            process.wait(3)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Project:
    def __init__(self, folder, env):
        self.folder, self.env = folder, env

    def __truediv__(self, name):
        return self.folder / name

    def run(self, *command, status=0, **options):
        options = {"cwd": self.folder, "env": self.env, "timeout": 1800, **options}
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
        assert result.returncode == status, f"{result.stdout[-4000:]}\n{result.stderr[-8000:]}"
        return result

    def params(self, changes, name="params.yaml"):
        """Write params.yaml, or a variant of it, with some dotted keys changed."""
        params = YAML().load(self / "params.yaml")
        for key, value in changes.items():
            *parents, last = key.split(".")
            section = params
            for parent in parents:
                section = section.setdefault(parent, {})
            section[last] = value
        YAML().dump(params, self / name)
        return name

    def container(self, file):
        """Return the one container of a manifest in infra/."""
        workload = list(YAML(typ="safe").load_all(self / "infra" / file))[-1]
        (container,) = workload["spec"]["template"]["spec"]["containers"]
        return container

    def commit(self):
        self.run("git", "add", "--all")
        self.run(
            "git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", "More"
        )


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    with ExitStack() as stack:
        yield Servers(stack, tmp_path_factory.mktemp("servers"))


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployed")
    env = {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}
    env |= {key: secrets.token_hex(12) for key in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
    env |= {"AWS_EC2_METADATA_DISABLED": "true", "OMP_NUM_THREADS": "1"}
    outside = Project(folder, env | {"PYTHONPATH": str(folder / "site")})
    outside.run("uv", "build", "--wheel", "--out-dir", folder, ROOT)
    outside.run("uv", "pip", "install", "--no-deps", "--target", "site", *folder.glob("*.whl"))
    found = outside.run("python", "-c", "import whatsig; print(whatsig.__file__)").stdout
    assert found.startswith(str(folder / "site"))
    outside.run("whatsig", "init", "project")
    project = Project(folder / "project", outside.env)
    cluster = {"retries": 0, "images": {"base": BASE, "repository": "localhost/whatsig-test"}}
    project.params({"profile": "smoke", "smoke.iq.pretrain.seeds": [0, 1], "cluster": cluster})
    return project


def as_in_the_manifest(project, file, replacements):
    """Return a container's command line and plain variables, with this machine's addresses."""

    def here(text):
        for old, new in {"0.0.0.0": "127.0.0.1", **replacements}.items():
            text = text.replace(old, str(new))
        return text

    container = project.container(file)
    env = {each["name"]: here(each["value"]) for each in container["env"] if "value" in each}
    return [here(word) for word in container["command"] + container["args"]], project.env | env


@pytest.fixture(scope="session")
def s3(new_s3):
    url, start = new_s3("s3")
    start()
    return url


@pytest.fixture(scope="session")
def new_s3(servers, project):
    return partial(_new_s3, servers, project)


def _new_s3(servers, project, name):
    """Return the URL of an empty store, and the function that starts its server."""
    (data := servers.folder / name).mkdir()
    command, env = as_in_the_manifest(project, "s3.yaml", {"/data": data, "MB=1024": "MB=64"})
    ports = {
        f"{part}.{kind}": servers.port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("port", "port.grpc")
    }
    url = f"http://127.0.0.1:{ports['s3.port']}"
    command += [f"-{option}={port}" for option, port in ports.items()]
    probe = project.container("s3.yaml")["readinessProbe"]["httpGet"]["path"]
    return url, partial(servers.start, name, command, url + probe, env=env)


@pytest.fixture(scope="session")
def postgres(servers):
    """Return its port and password."""
    folder, port, password = Path(tempfile.mkdtemp()), servers.port(), secrets.token_hex(12)
    servers.stack.callback(shutil.rmtree, folder)
    (folder / "password").write_text(password)
    programs = Path(shutil.which("weed")).parent
    # It will not run as root, and another account may be unable to reach the checkout.
    user = [] if os.getuid() else ["unshare", "--map-user=1", "--map-group=1"]
    login = ["--username=mlflow", "--auth=scram-sha-256", f"--pwfile={folder}/password"]
    subprocess.run([*user, programs / "initdb", "--no-sync", *login, folder / "data"], check=True)
    command = [*user, programs / "postgres", "-D", folder / "data", "-h", "127.0.0.1", "-p", port]
    create = [programs / "createdb", "-h", "127.0.0.1", "-p", str(port), "-U", "mlflow", "mlflow"]
    env = {**os.environ, "PGPASSWORD": password}
    servers.start(
        "postgres",
        [*command, "-k", "", "-F"],
        lambda: subprocess.run(create, env=env, check=True, capture_output=True),
    )
    return port, password


@pytest.fixture(scope="session")
def mlflow(servers, project, s3, postgres):
    port = servers.port()
    addresses = {
        "--port=5000": f"--port={port}",
        "whatsig-postgres:5432": f"127.0.0.1:{postgres[0]}",
        "http://whatsig-s3:8333": s3,
    }
    command, env = as_in_the_manifest(project, "mlflow.yaml", addresses)
    url = f"http://127.0.0.1:{port}"
    servers.start("mlflow", command, f"{url}/health", env=env | {"PGPASSWORD": postgres[1]})
    project.params({"tracking.uri": url})
    return url


@pytest.fixture(scope="session")
def registry(servers):
    address = f"127.0.0.1:{servers.port()}"
    storage = {"filesystem": {"rootdirectory": str(servers.folder / "registry")}}
    settings = {"version": "0.1", "storage": storage, "http": {"addr": address}}
    (servers.folder / "registry.yml").write_text(json.dumps(settings))
    servers.start("registry", ["docker-registry", "serve", "registry.yml"], f"http://{address}/v2/")
    return address


@pytest.fixture(scope="session")
def engine(servers, project, registry):
    """podman behind Docker's API. Like Docker and most clusters, it refuses `unshare`."""
    folder = Path(tempfile.mkdtemp())  # A socket's path must be short.
    servers.stack.callback(shutil.rmtree, folder)
    seccomp = json.loads(Path("/usr/share/containers/seccomp.json").read_text())
    for rule in seccomp["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name != "unshare"]
    (folder / "seccomp.json").write_text(json.dumps(seccomp))
    (folder / "containers.conf").write_text(
        f'[containers]\nseccomp_profile = "{folder}/seccomp.json"\n'
        'default_ulimits = ["nofile=20000:20000", "nproc=4096:4096"]\n'
        '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n'
    )
    (folder / "registries.conf").write_text(
        f'[[registry]]\nlocation = "{registry}"\ninsecure = true\n'
    )
    project.env |= {
        "CONTAINERS_CONF": str(folder / "containers.conf"),
        "CONTAINERS_REGISTRIES_CONF": str(folder / "registries.conf"),
        "DOCKER_HOST": (host := f"unix://{folder}/podman.sock"),
    }
    if subprocess.run(["podman", "image", "exists", BASE], env=project.env).returncode:
        places = CERTIFICATES, "/usr/local/share/ca-certificates/host.crt"
        trust = [f"--customize-hook=upload {CERTIFICATES} {place}" for place in places]
        base = ["--variant=minbase", "--include=ca-certificates", *trust, "bookworm"]
        project.run("mmdebstrap", *base, servers.folder / "base.tar")
        project.run("podman", "import", servers.folder / "base.tar", BASE)
    command = ["podman", "system", "service", "--time=0", host]
    servers.start("podman", command, lambda: docker.DockerClient(host).ping(), env=project.env)
    return docker.DockerClient(host, timeout=600)


@pytest.fixture(scope="session")
def building(servers, project, engine):
    """The build mostly waits for the network and the disk, so `dvc repro` runs beside it."""
    params = project.params({}, "build.yaml")
    command = ["whatsig", "images", "--params", params]
    return servers.start("images", command, cwd=project.folder, env=project.env)


@pytest.fixture(scope="session")
def reproduced(building, project, s3, mlflow):
    """`dvc repro` with an off-air recording, committed and pushed. It registers in SQLite."""
    project.run("dvc", "remote", "add", "--default", "storage", "s3://whatsig/dvc")
    project.run("dvc", "remote", "modify", "storage", "endpointurl", s3)
    project.params({"tracking.uri": "sqlite:///mlflow.db"})
    project.run("dvc", "repro", "modes-ingest")
    corpus = open_dataset(project / "out/smoke/modes/ingest")
    label = corpus.metadata.classes.index("bpsk31")
    sent = next(each for each in audio.recordings(corpus, Split.TEST) if each.label == label)
    clean = audio.samples(corpus, sent) / 32767
    (project / "data/off-air/bpsk").mkdir()
    noise = np.random.default_rng(0).normal(0, 0.03, len(clean))
    write_wav(project / "data/off-air/bpsk/mine.wav", clean + noise)
    project.run("dvc", "add", "data/off-air/bpsk")
    project.run("dvc", "repro")
    project.run("dvc", "push")
    project.params({"tracking.uri": mlflow})
    project.commit()
    return project / "out/smoke"


@pytest.fixture(scope="session")
def images(reproduced, building, servers, project, registry):
    """All six, of which one is also pushed: compressing PyTorch would take minutes."""
    assert building.wait(1500) == 0, (servers.folder / "images.log").read_text()[-4000:]
    project.run("whatsig", "images", "augment", "--push", "--repository", f"{registry}/whatsig")
    project.commit()
    return json.loads((project / "images.json").read_text())
