import pytest

from rcov import memory


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "1000\n"}),
        ("0::/job/step", {"job/memory.max": "1000\n", "job/step/memory.max": "max\n"}),
        ("3:cpu:/\n2:memory:/docker/a", {"memory/memory.limit_in_bytes": "1000\n"}),
    ],
)
def test_a_containers_limit_counts(membership, files, tmp_path, monkeypatch):
    for name, text in {"cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert memory.memory_limit() == 1000


@pytest.mark.parametrize("job", [{"MEM_PER_NODE": 8}, {"MEM_PER_CPU": 2, "CPUS_ON_NODE": 4}])
def test_a_slurm_jobs_limit_counts(job, monkeypatch):
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert memory.memory_limit() == 8 * 2**20
