"""Real torch under dated names, as wheels for a loopback index, with PyTorch's history on the GitHub stand-in."""

import datetime
import hashlib
import io
import subprocess
import zipfile

from tests.support.wheel_index import wheel

# The one line in which the nightlies differ from torch 2.4.1, from some day on.
_BEFORE, _AFTER = "weights_only, warn_weights_only = False, True", "weights_only, warn_weights_only = True, False"
CHANGED_FILE = "torch/serialization.py"


def dated(count, first=datetime.date(2024, 10, 1)):
    return [f"2.6.0.dev{first + datetime.timedelta(days):%Y%m%d}" for days in range(count)]


def sha(*words):
    return hashlib.sha1(repr(words).encode()).hexdigest()


def publish(index, prefix, names, changed_from, broken):
    """Add a wheel for each name. All that they share lies in one large wheel, under a name that the index may serve."""
    (site,) = {path.resolve() for path in prefix.glob("lib/python3*/site-packages")}
    tag = "cp{0}-cp{0}-linux_x86_64".format(site.parent.name.removeprefix("python").replace(".", ""))
    index.add(_shared_wheel(prefix, site))
    for name in names:
        files = {
            "torch/version.py": f"__version__ = '{name}+cpu'\ngit_version = '{sha('nightly', name)}'\n"
            "debug = False\ncuda = hip = None\n",
            CHANGED_FILE: (site / CHANGED_FILE)
            .read_text()
            .replace(_BEFORE, _AFTER if name >= changed_from else _BEFORE),
        }
        source = (
            "raise ImportError('libtorch.so is cut short')"
            if name in broken
            else (site / "torch/__init__.py").read_text()
        )
        index.add(wheel("torch", f"{name}+cpu", source, ("pytorch-triton", "typing-extensions"), tag, files))


def _shared_wheel(prefix, site):
    listing = subprocess.check_output(["ldd", prefix / "lib/libtorch_python.so"], text=True).split()
    libraries = {
        *(prefix / "lib" / word for word in listing if word.startswith("lib")),
        *prefix.glob("lib/libmkl_[dvac]*.so.*"),
    }
    files = {f"torch/lib/{path.name}": path for path in libraries if path.is_file()}
    for package in ("torch", "torchgen", "functorch"):
        found = (path for path in (site / package).rglob("*") if path.is_file() and path.suffix != ".pyc")
        files |= {str(path.relative_to(site)): path for path in found}
    for name in ("torch/__init__.py", "torch/version.py", CHANGED_FILE):
        del files[name]
    name, small = wheel("pytorch_triton", "3.0")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive, zipfile.ZipFile(io.BytesIO(small)) as metadata:
        for inside, path in files.items():
            archive.write(path, inside)
        for inside in metadata.namelist():
            record = "".join(f"{one},,\n" for one in files) if inside.endswith("RECORD") else ""
            archive.writestr(inside, metadata.read(inside).decode() + record)
    return name, packed.getvalue()


def tell_history(github, names):
    """Give each day two commits, of which the second is in that day's nightly and the first changes serialization."""
    for name in names:
        github.upstream += [(sha("load", name), f"Load {name}", CHANGED_FILE), (sha("main", name), "Tidy", "README.md")]
        github.nightly_titles[sha("nightly", name)] = f"2024-10-01 nightly release ({sha('main', name)})"
