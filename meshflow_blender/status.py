"""What the panel says about the last run."""

figures: dict[str, str] = {}
messages: list[tuple[str, str]] = []  # The level of each, as in Blender's reports, and its text


def clear() -> None:
    figures.clear()
    messages.clear()
