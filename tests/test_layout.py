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
    "datasets",
    "evaluate",
    "runner",
    "cli",
]


def test_imports_point_one_way_and_only_the_runner_knows_mlflow():
    root = Path(rcov.__file__).parent
    for path in root.rglob("*.py"):
        layer, source = path.relative_to(root).with_suffix("").parts[0], path.read_text()
        if layer in ORDER:
            used = set(re.findall(r"from rcov(?:\.| import )(\w+)", source))
            assert not used & set(ORDER[ORDER.index(layer) + 1 :]), path
        assert layer == "runner" or not re.search(r"(from|import) mlflow", source), path
