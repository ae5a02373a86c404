"""Makes sandboxes from Docker containers, through the SDK."""

import os
import select
import socket
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, DockerException
from docker.types import DeviceRequest, LogConfig, Mount

from reprobot_core.errors import Fault
from reprobot_core.settings import RunnerSettings
from reprobot_core.text import shorten
from reprobot_core.vocabulary import Device
from reprobot_runner.sandboxes import gpus, image, layout
from reprobot_runner.sandboxes.interface import Sandbox, Spec
from reprobot_runner.sandboxes.supervised import SupervisedSandbox

LABEL = "reprobot.sandbox"

# The Dockerfile's user. It is forced, so that no other image can run issue code as root.
_USER = "64123:64123"
_PING_SECONDS = 5
_CALL_SECONDS = 120
_FRAME = struct.Struct(">B3xI")
_STANDARD_OUTPUT = 1
_DAEMON_REMEDY = "Start it (`sudo systemctl start docker`), and let the runner's user use it, or choose bubblewrap."
_GPU_REMEDY = "Install the NVIDIA Container Toolkit and restart Docker, or choose bubblewrap."


@contextmanager
def _as_fault(remedy: str = "Run `reprobot doctor`, or choose bubblewrap.") -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise Fault(f"Docker refused: {shorten(str(error.explanation or error), 400)}", remedy) from None
    except (DockerException, OSError) as error:
        raise Fault(f"The Docker daemon does not answer: {shorten(str(error), 200)}", _DAEMON_REMEDY) from None


@dataclass(frozen=True)
class Docker:
    client: docker.DockerClient
    image: str
    runtime: str
    hard_memory: bool
    hard_processes: bool
    name: str = "docker"

    def caveats(self) -> tuple[str, ...]:
        limits = (("memory", self.hard_memory), ("processes", self.hard_processes))
        return tuple(
            f"This Docker daemon has no cgroup for {what}, so that limit is kept by polling: a run can overshoot."
            for what, is_hard in limits
            if not is_hard
        )

    def toolchain(self) -> str:
        return f"{self.image} {self.runtime}"

    def open(self, spec: Spec) -> AbstractContextManager[Sandbox]:
        return closing(SupervisedSandbox(spec, lambda spec: _DockerContainer(self, spec)))


def working(settings: RunnerSettings, device: Device, say: Callable[[str], None]) -> Docker:
    """Return the backend after starting a trial container from its image. Raises `Fault` if that fails."""
    with _as_fault():
        client = docker.from_env(timeout=_PING_SECONDS)
        client.api.timeout = _CALL_SECONDS
        facts = client.info()
        if not client.api.base_url.startswith("http+docker://localhost"):
            raise Fault("The Docker daemon is on another host", "Use a local one, since environments are mounted in.")
        if settings.docker_runtime and settings.docker_runtime not in facts["Runtimes"]:
            known = ", ".join(sorted(facts["Runtimes"]))
            raise Fault(f"Docker has no runtime {settings.docker_runtime}", f"Install it, or name one of: {known}.")
        found = image.named(client, say, settings.docker_image) if settings.docker_image else image.built(client, say)
    backend = Docker(client, found, settings.docker_runtime, bool(facts["MemoryLimit"]), bool(facts["PidsLimit"]))
    first_gpu = next(iter(gpus.gpus()), 0) if device == "cuda" else None
    with _as_fault() if first_gpu is None else _as_fault(_GPU_REMEDY):
        client.containers.create(found, entrypoint=["true"], **_confinement(backend, first_gpu)).start()
    return backend


def _confinement(backend: Docker, gpu: int | None, gpu_count: int = 1) -> dict[str, Any]:
    options: dict[str, Any] = {
        "user": _USER,
        "network_mode": "none",
        "read_only": True,
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges"],
        "ipc_mode": "private",
        "init": False,
        "auto_remove": True,
        "runtime": backend.runtime or None,
        "log_config": LogConfig(type="none"),
        "healthcheck": {"test": ["NONE"]},
        "labels": {LABEL: ""},
        # The client's own proxy settings may hold a password.
        "use_config_proxy": False,
    }
    if gpu is not None:
        uuids = [found.uuid for found in gpus.starting_at(gpu, gpu_count)]
        wanted = DeviceRequest(device_ids=uuids, capabilities=[["gpu", "compute", "utility"]])
        options["device_requests"] = [wanted]
    return options


def _options(backend: Docker, spec: Spec) -> dict[str, Any]:
    if spec.environment.python.resolve().is_relative_to(Path("/usr/bin")):
        raise Fault(
            f"{spec.environment.python} is the host's system Python, which an image hides", "Choose bubblewrap."
        )
    mounts = layout.mounts(spec) | {str(file): Path(os.devnull) for file in spec.environment.hidden}
    memory = layout.hard_memory_mb(spec.limits) << 20
    return {
        **_confinement(backend, spec.gpu if spec.device == "cuda" else None, spec.gpu_count),
        "entrypoint": layout.command(spec),
        "environment": layout.variables(spec),
        "hostname": layout.HOSTNAME,
        "working_dir": "/",
        # Its input closes for good when we let go of it, however we end, and the supervisor then leaves.
        "stdin_open": True,
        "mounts": [Mount(path, str(folder), "bind", read_only=True) for path, folder in mounts.items()],
        "tmpfs": {
            path: f"rw,exec,nosuid,nodev,mode=1777,size={size_mb}m"
            for path, size_mb in layout.scratch_mb(spec.limits).items()
        },
        **({"mem_limit": memory, "memswap_limit": memory} if backend.hard_memory else {}),
        **({"pids_limit": spec.limits.processes} if backend.hard_processes else {}),
    }


class _DockerContainer:
    # All containers share one user, and so one count.
    limit_user_processes = False

    def __init__(self, backend: Docker, spec: Spec) -> None:
        self._frames = bytearray()
        self.stderr_tail = b""
        self._client = backend.client
        self._began = int(time.time())
        with _as_fault():
            self._container = backend.client.containers.create(backend.image, **_options(backend, spec))
            try:
                streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
                self._attached = self._container.attach_socket(params=streams)
                # The SDK wraps the socket for reading only.
                self._socket: socket.socket = self._attached._sock  # type: ignore[union-attr]
                self._container.start()
            except BaseException:
                self._remove()
                raise

    def _remove(self) -> None:
        with suppress(DockerException, OSError):
            self._container.remove(force=True, v=True)

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def receive(self, seconds: float) -> bytes | None:
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        if not poll.poll(seconds * 1000):
            return None
        with suppress(OSError):
            if data := self._socket.recv(1 << 20):
                self._frames += data
                return self._unframe() or None
        return b""

    def _unframe(self) -> bytes:
        """Return the standard output in the complete frames. Docker sends both streams down one socket, in frames."""
        output = bytearray()
        while len(self._frames) >= _FRAME.size:
            stream, length = _FRAME.unpack_from(self._frames)
            if len(self._frames) < (end := _FRAME.size + length):
                break
            if stream == _STANDARD_OUTPUT:
                output += self._frames[_FRAME.size : end]
            else:
                self.stderr_tail = (self.stderr_tail + self._frames[_FRAME.size : end])[-4096:]
            del self._frames[:end]
        return bytes(output)

    def ran_out_of_memory(self) -> bool:
        # The container's state goes with it, but the daemon keeps its recent events. This one may come a moment late.
        with suppress(DockerException, OSError):
            filters = {"container": str(self._container.id), "event": "oom"}
            events = self._client.events(since=self._began, until=int(time.time()) + 3, filters=filters, decode=True)
            return any(events)
        return False

    def close(self) -> None:
        self._attached.close()
        self._socket.close()
        self._remove()
