"""Changes to a project's settings that are more than setting one value."""

from dataclasses import replace

from traces_app.project_settings import ProjectSettings, TaskTypeSettings


def edit_task_type(
    settings: ProjectSettings, old: str, new: str, own: TaskTypeSettings, *, merging: bool
) -> ProjectSettings:
    """Gives a type its name and its settings. In a merge, those of the other type hold.

    The old name keeps its entry, so that undoing the rename brings it back.
    """
    task_types = settings.task_types | {old: own}
    if not merging:
        task_types[new] = own
    return replace(
        settings,
        renamed_types=_renamed(settings.renamed_types, old, new),
        task_types={name: each for name, each in task_types.items() if each != TaskTypeSettings()},
    )


def undo_rename(settings: ProjectSettings, sent: str) -> ProjectSettings:
    kept = {name: shown for name, shown in settings.renamed_types.items() if name != sent}
    return replace(settings, renamed_types=kept)


def _renamed(renames: dict[str, str], old: str, new: str) -> dict[str, str]:
    """Each sent name points straight at its shown one, so that it can be undone by itself."""
    moved = {sent: new if shown == old else shown for sent, shown in ({old: old} | renames).items()}
    return {sent: shown for sent, shown in moved.items() if sent != shown}
