"""Which code made a result."""

import ast
import shutil
import subprocess
from functools import cache
from pathlib import Path

from rcov.outputs import digest

PACKAGE = Path(__file__).parents[1]
# The others read files or write reports. What they do to a result shows in its settings and data.
COMPUTING = (
    "kernels",
    "spd",
    "grassmann",
    "descriptors",
    "learn",
    "detect",
    "training",
    "evaluate",
)


def _module_of(path: Path) -> str:
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


# Read once, on import, so that it is the code that runs even if the files are edited later.
_SOURCES = {_module_of(path): path.read_bytes() for path in PACKAGE.rglob("*.py")}


@cache
def _parsed(module: str) -> tuple[str, frozenset[str]]:
    """A module's code without its comments and docstrings, and the modules that it imports."""
    tree, imported = ast.parse(_SOURCES[module]), set[str]()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            imported |= {str(node.module), *(f"{node.module}.{each.name}" for each in node.names)}
        elif isinstance(node, ast.Import):
            imported |= {each.name for each in node.names}
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[1:] if ast.get_docstring(node) else node.body
    return ast.unparse(tree), frozenset(filter(_computes, imported & _SOURCES.keys()))


def _computes(module: str) -> bool:
    """Declarations of settings do not count: a trial's key has their values."""
    parts = module.split(".")
    return len(parts) > 1 and parts[1] in COMPUTING and parts[-1] != "settings"


@cache
def code_digest(*modules: str) -> str:
    """Of these modules, and of all the computing ones that they reach."""
    reached = set(modules)
    while more := {each for module in reached for each in _parsed(module)[1]} - reached:
        reached |= more
    return digest([_parsed(module)[0] for module in sorted(reached)])


@cache
def git_commit() -> str:
    """The commit of the checkout that this code runs from, or "" if it was installed."""
    if not (PACKAGE.parent / ".git").exists() or not shutil.which("git"):
        return ""
    command = ["git", "-C", str(PACKAGE.parent)]
    head, changes = (
        subprocess.run([*command, *words], capture_output=True, text=True).stdout.strip()
        for words in (["rev-parse", "HEAD"], ["status", "--porcelain", "rcov", "experiments"])
    )
    return head + "-dirty" * bool(changes)
