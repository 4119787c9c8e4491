"""Prints Markdown, a row at a time."""


def heading(title: str, text: str) -> None:
    print(f"\n## {title}\n\n{text}", flush=True)


def note(text: str) -> None:
    print(f"\n{text}", flush=True)


def table(*columns: str) -> None:
    print()
    row(*columns)
    print("|---|" + "--:|" * (len(columns) - 1), flush=True)


def row(*cells: object) -> None:
    """Floats get two decimals."""
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def target(name: str, figure: float, limit: float, unit: str = "s", is_floor: bool = False) -> None:
    is_met = figure >= limit if is_floor else figure <= limit
    goal = f"at {'least' if is_floor else 'most'} {limit:.3g} {unit}"
    note(f"**{name}: {figure:.2f} {unit}.** Target: {goal}. {'Met' if is_met else 'Missed'}.")
