"""The one exception that callers need to catch."""


class MeshFlowError(ValueError):
    """Bad input, or a request that cannot be met. The message is one line, written for users."""


def first_line(error: BaseException) -> str:
    """A library's complaint, short enough to quote in one of our messages."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]


def explain(error: Exception) -> str:
    """One line for any failure, where others must go on."""
    if isinstance(error, MeshFlowError):
        return str(error)
    return f"{type(error).__name__}: {first_line(error)}"
