"""The exceptions. The extension makes them by name."""

import errno
import os


class Error(Exception):
    """Any failure of graft's own. The graph is as it was before the call."""


class ArgumentError(Error, ValueError):
    """The call is wrong, as with a bad option."""


class InvalidError(Error, ValueError):
    """A model, a back-end file or a text is malformed."""


class NotFoundError(Error, KeyError):
    """No node, tensor, attribute or pass has that name, or a tensor has no fixed value."""

    __str__ = Exception.__str__  # KeyError would put the message in quotes.


class UnsupportedError(Error):
    """The request is valid, but graft cannot do it for this model."""


class LimitError(Error):
    """The request is past one of graft's stated limits."""


class StaleError(Error, ValueError):
    """The graph is closed, or the node has been removed from it."""


class BusyError(Error, RuntimeError):
    """A callback tried something that the call around it does not allow."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or its folder is not there."""


class ForbiddenFileError(FileError, PermissionError):
    """A file's permissions do not allow it."""


class GraftWarning(UserWarning):
    """Something that is probably a mistake, such as a misspelt op, or that you should know of a result."""


def file_error(message: str) -> FileError:
    """The library gives the system's reason as text, at the end of its message."""
    for code, kind in ((errno.ENOENT, MissingFileError), (errno.EACCES, ForbiddenFileError)):
        if message.endswith(os.strerror(code)):
            error = kind(message)
            error.errno = code
            return error
    return FileError(message)
