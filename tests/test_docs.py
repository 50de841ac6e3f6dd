import re
from pathlib import Path

import pytest

from rigmatte import Job

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def test_the_python_examples_run(rig_on_disk, tmp_path, monkeypatch):
    (tmp_path / "rigmatte_demo").symlink_to(rig_on_disk)
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks("python.md", "python"):
        exec(block, names)
    assert all(path.is_file() for path in names["paths"]) and names["softened"].alpha.any()


def test_the_example_job_is_valid(tmp_path):
    (tmp_path / "job.json").write_text(blocks("job.md", "json")[0])
    assert Job.load(tmp_path / "job.json").hints


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
