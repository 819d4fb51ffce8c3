"""`model.json`: its schema, the migrations from earlier formats, and the checks on what it holds."""

from nedelsky.fitting.saving.files import read, write
from nedelsky.fitting.saving.schema import FORMAT_VERSION

__all__ = ["FORMAT_VERSION", "read", "write"]
