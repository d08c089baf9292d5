import re
from pathlib import Path

import rcov

ORDER = [
    "kernels",
    "spd",
    "grassmann",
    "descriptors",
    "learn",
    "detect",
    "training",
    "datasets",
    "evaluate",
    "reports",
    "runner",
    "cli",
]


def test_imports_point_one_way_and_only_tracking_knows_mlflow():
    root = Path(rcov.__file__).parent
    for path in root.rglob("*.py"):
        layer, source = path.relative_to(root).with_suffix("").parts[0], path.read_text()
        if layer in ORDER:
            used = set(re.findall(r"from rcov(?:\.| import )(\w+)", source))
            assert not used & set(ORDER[ORDER.index(layer) + 1 :]), path
        assert path.parent.name == "tracking" or not re.search(r"(from|import) mlflow", source), (
            path
        )


def test_only_the_kernels_know_of_lanes_and_scratch_memory():
    root = Path(rcov.__file__).parent
    users = [p for p in root.rglob("*.py") if re.search(r"\b(LANES|scratch)\b", p.read_text())]
    assert {path.parent.name for path in users} == {"kernels"}
