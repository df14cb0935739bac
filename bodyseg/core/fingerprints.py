"""A hash of a module and of all that it imports from its own package."""

import functools
import hashlib
import os
import re

# Parsing the files in full would add a tenth of a second to every start.
_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]*(\([^)]*\)|(?:.*\\\n)*.*)", re.MULTILINE
)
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
    for origin, names in _IMPORT.findall(_COMMENT.sub("", text)):
        start, dots = above, len(origin) - len(origin.lstrip("."))
        if dots:
            start = os.path.normpath(os.path.join(source, *[os.pardir] * dots))
        # Whatever follows `import` may be a module itself.
        for module in [origin, *(f"{origin}.{name}" for name in _NAME.findall(names))]:
            words = [word for word in module.split(".") if word]
            if dots or words[:1] == [own_name]:
                imported |= _files_of(os.path.join(start, *words))
    return hashlib.sha256(text.encode()).digest(), imported


@functools.cache
def _files_of(module: str) -> set[str]:
    """A lazy package names its imports in the stub."""
    face = os.path.join(module, "__init__")
    return {path for path in (f"{module}.py", f"{face}.py", f"{face}.pyi") if os.path.isfile(path)}
