"""Who may read and change a project."""

__all__: list[str] = []
