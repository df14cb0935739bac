"""The editor: a local page on which results are corrected by clicking."""

from bodyseg.editor.server import Editor

__all__ = ["Editor"]
