"""`reprobot sweep`, with real torch in a real sandbox."""

from reprobot import config
from reprobot.cli import main
from tests.support.github_site import REPOSITORY
from tests.support.workflow import INCOMPLETE, configure

REPORT = """```python
import torch
torch.eye(2, dtype=torch.uint16)
```
```
RuntimeError: "eye" not implemented for 'UInt16'
```
"""


def test_it_writes_a_report_posts_nothing_and_carries_on(github, tmp_path, monkeypatch):
    configure(github, versions=("2.6.0",), torch={"sources": {"cpu": [{"kind": "conda-forge"}]}})
    (tmp_path / "reprobot.yml").write_bytes(github.files[config.PATH])
    github.add_issue(REPORT, title="eye | @someone <img src=x>")
    github.add_issue(INCOMPLETE)
    github.add_issue(REPORT).pull_request = True
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    folder = tmp_path / "reprobot-sweep" / REPOSITORY
    with github.serving():
        monkeypatch.setenv("GITHUB_API_URL", github.url)
        for written in (["2.md"], ["1.md", "2.md"]):
            assert main(["sweep", REPOSITORY, "--issues", "1", "--config", "reprobot.yml"]) == 0
            assert sorted(path.name for path in folder.glob("?.md")) == written
    assert github.writes == []
    assert "**Reproduced on torch 2.6.0.**" in (folder / "1.md").read_text()
    assert "Reproduced on torch 2.6.0." in (folder / "index.html").read_text()
    summary = (folder / "README.md").read_text()
    assert "## needs-repro: 1" in summary
    assert "- [1](1.md) `eye | @someone <img src=x>` (`repro: reproduced`)" in summary
