"""A Docker daemon of the tests' own, with a base image that needs no registry."""

import os
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import docker
import platformdirs
from docker.errors import DockerException
from filelock import FileLock

from tests.support.sandboxes import lacking, program

# The Dockerfile's default base. In this daemon alone, the name stands for the same release made by debootstrap.
BASE = "debian:bookworm-slim"
HOME = platformdirs.user_cache_path("reprobot-tests") / "docker"

# The daemon stops when this shell's input closes, so even a killed test run leaves none.
_KEEPER = '"$@" & read _; kill $!; wait'
_DEBOOTSTRAP = (
    'root=$(mktemp -d) && chmod 755 "$root" && "$0" --variant=minbase bookworm "$root" >&2 '
    '&& rm "$root"/var/cache/apt/archives/*.deb && tar -C "$root" -c .; code=$?; rm -rf --one-file-system "$root"; '
    "exit $code"
)


def _as_root():
    if os.geteuid() == 0:
        return []
    if subprocess.run([program("sudo"), "-n", "true"], capture_output=True, check=False).returncode:
        lacking("a Docker daemon needs root, or sudo without a password")
    return ["sudo", "-n"]


@contextmanager
def daemon():
    """Yields its address, for DOCKER_HOST. Its images are kept between runs."""
    command = [*_as_root(), "sh", "-c", _KEEPER, "sh", program("dockerd")]
    HOME.mkdir(parents=True, exist_ok=True)
    with FileLock(HOME / "lock"), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as run:
        address = f"unix://{run}/sock"
        with open(HOME / "log", "w") as log:
            process = subprocess.Popen(
                [*command, *_options(Path(run)), "-H", address],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            with closing(_connect(address)) as client:
                _import_base(client)
            yield address
        finally:
            process.communicate(timeout=60)


def _options(run):
    (run / "daemon.json").write_text(f'{{"deprecated-key-path": "{HOME}/key.json"}}' if _is_old() else "{}")
    places = {"config-file": run / "daemon.json", "data-root": HOME / "data", "exec-root": run, "pidfile": run / "pid"}
    no_network = ["--bridge=none", "--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false"]
    return [*(f"--{name}={path}" for name, path in places.items()), f"--group={os.getgid()}", *no_network]


def _is_old():
    """Before release 23, the daemon writes a key into /etc/docker unless it is told otherwise."""
    version = subprocess.run([program("dockerd"), "--version"], capture_output=True, text=True, check=True).stdout
    return int(version.split()[2].split(".")[0]) < 23


def _connect(address):
    for _ in range(300):
        try:
            return docker.DockerClient(address, timeout=600)
        except DockerException:
            time.sleep(0.2)
    raise AssertionError(f"dockerd did not start:\n{(HOME / 'log').read_text()[-2000:]}")


def _import_base(client):
    if client.images.list(BASE):
        return
    with tempfile.NamedTemporaryFile() as archive:
        command = [*_as_root(), "sh", "-c", _DEBOOTSTRAP, program("debootstrap")]
        made = subprocess.run(command, stdout=archive, stderr=subprocess.PIPE, text=True, check=False)
        assert made.returncode == 0, made.stderr[-2000:]
        client.api.import_image_from_file(archive.name, *BASE.split(":"))
