"""A hash of a module and of all that it imports from its own package."""

import functools
import hashlib
import os
import re

# Parsing the files in full would add a tenth of a second to every start.
_IMPORT = re.compile(r"\n[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import\b[ \t]*(\([^)]*|(?:.*\\\n)*.*)")
_COMMENT = re.compile("#.*")
_NAME = re.compile(r"[\w.]+")


@functools.cache
def fingerprint(source: str, package: str) -> str:
    """`source` is the module's file, and `package` the folder of its top-level package."""
    reached, waiting = {source}, [source]
    while waiting:
        imported = _read(waiting.pop(), package)[1] - reached
        reached |= imported
        waiting += imported
    digests = b"".join(_read(path, package)[0] for path in sorted(reached))
    return hashlib.sha256(digests).hexdigest()[:16]


@functools.cache
def _read(source: str, package: str) -> tuple[bytes, set[str]]:
    """The file's own hash, and the files that it imports."""
    with open(source, encoding="utf-8") as file:
        text = file.read()
    (above, own_name), imported = os.path.split(package), set()
    for origin, names in _IMPORT.findall("\n" + _COMMENT.sub("", text)):
        for module in [origin] if origin else _NAME.findall(names):
            if dots := len(module) - len(module.lstrip(".")):
                start = os.path.normpath(os.path.join(source, *[os.pardir] * dots))
            elif module.partition(".")[0] == own_name:
                start = above
            else:
                continue
            path = os.sep.join([start, *filter(None, module.split("."))])
            imported |= _files_of(path)
            if origin and f"{path}.py" not in imported:  # a package's names may be modules
                imported.update(*(_files_of(path + os.sep + n) for n in _NAME.findall(names)))
    return hashlib.sha256(text.encode()).digest(), imported


@functools.cache
def _files_of(module: str) -> set[str]:
    """A lazy package names its imports in the stub."""
    face = os.path.join(module, "__init__")
    return {path for path in (f"{module}.py", f"{face}.py", f"{face}.pyi") if os.path.isfile(path)}
