"""Builds or pulls the image that Docker sandboxes start from."""

import hashlib
import io
from collections.abc import Callable
from pathlib import Path

from docker import DockerClient
from docker.errors import APIError, BuildError, ImageNotFound

from reprobot_core.errors import Fault
from reprobot_core.text import shorten

_BUILD_SECONDS = 1800


def dockerfile() -> bytes:
    """Return the Dockerfile, which lies beside this module in a wheel and at the top of a checkout."""
    here = Path(__file__).resolve()
    packaged = here.with_name("Dockerfile")
    return (packaged if packaged.exists() else here.parents[3] / "Dockerfile").read_bytes()


def tag() -> str:
    return f"reprobot-sandbox:{hashlib.sha256(dockerfile()).hexdigest()[:16]}"


def built(client: DockerClient, say: Callable[[str], None]) -> str:
    """Return the id of the Dockerfile's image, which is built if it is absent."""
    try:
        return str(client.images.get(tag()).id)
    except ImageNotFound:
        say("Building the sandbox image")
    try:
        # The host's network reaches its mirrors and proxies, and is there where Docker has no bridge.
        image, _ = client.images.build(
            fileobj=io.BytesIO(dockerfile()),
            tag=tag(),
            network_mode="host",
            rm=True,
            forcerm=True,
            timeout=_BUILD_SECONDS,
        )
    except (BuildError, APIError) as error:
        raise Fault(
            f"The sandbox image could not be built: {shorten(str(error), 300)}",
            "Let this host reach Docker Hub and Debian's packages, or name a ready image as the config's Docker image.",
        ) from None
    return str(image.id)


def named(client: DockerClient, say: Callable[[str], None], name: str) -> str:
    """Return the id of the config's image, which is pulled if it is absent."""
    try:
        return str(client.images.get(name).id)
    except ImageNotFound:
        say(f"Pulling {name}")
    try:
        return str(client.images.pull(name).id)
    except APIError as error:
        raise Fault(
            f"The image {name} could not be pulled: {shorten(str(error), 300)}",
            "Correct its name in the config, or pull it on the runner beforehand.",
        ) from None
