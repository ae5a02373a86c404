import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from reprobot_runner.errors import without_secrets
from reprobot_runner.installers import compatibility


@pytest.mark.parametrize(
    ("torch", "python", "numpy"),
    [
        ("1.13.1", "3.10", "numpy<2"),
        ("2.0.1", "3.10", "numpy<2"),
        ("2.2.2", "3.11", "numpy<2"),
        ("2.3.0", "3.11", "numpy"),
    ],
)
def test_old_torch_gets_an_old_python_and_numpy(torch, python, numpy):
    assert compatibility.pythons(Version(torch))[0] == python
    assert numpy in compatibility.libraries(Version(torch))


def test_torchaudio_is_no_newer_than_torch():
    bounds = SpecifierSet(compatibility.companion_bounds(Version("2.8.0+cpu"))["torchaudio"])
    assert list(bounds.filter(["2.8.0+cpu", "2.11.0"])) == ["2.8.0+cpu"]


def test_a_url_loses_its_credentials():
    said = "for `https://bot:p@ss@index.localhost/whl/?token=abc` and (http://index.localhost/a?b=c)"
    assert without_secrets(said) == "for `https://index.localhost/whl/` and (http://index.localhost/a)"
