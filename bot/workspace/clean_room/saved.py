"""A room's container as an image, from which later rooms of the same runner start."""

from contextlib import closing, suppress
from pathlib import Path

from docker.errors import APIError

from bot.errors import FactoryError, NotSetUp
from bot.workspace import process_names
from bot.workspace.clean_room.box import Box
from bot.workspace.clean_room.docker import Docker, connect

SAVED_LABEL = "app-factory.saved-by"
_REPOSITORY = "app-factory/warm"  # with a name, `docker image prune` leaves it alone


def save_container(box: Box, folder: Path) -> None:
    label = f"LABEL {SAVED_LABEL}={process_names.this_process()}"
    try:
        box.docker.api.commit(box.container, _REPOSITORY, box.container[:24], changes=[label])
    except APIError as error:
        raise FactoryError(f"Docker failed: {error.explanation}") from error
    (folder / "image").write_text(f"{_REPOSITORY}:{box.container[:24]}")


def saved_image(folder: Path) -> str:
    return (folder / "image").read_text()


def remove_saved_image(folder: Path) -> None:
    with suppress(APIError, NotSetUp), closing(connect()) as api:  # it is gone, or Docker is
        api.remove_image(saved_image(folder), force=True)


def remove_abandoned_images(docker: Docker) -> None:
    """Remove the saved images of runners that were killed."""
    for image in docker.api.images(filters={"label": SAVED_LABEL}):
        if process_names.is_dead(image["Labels"][SAVED_LABEL]):
            with suppress(APIError):  # another runner is at it
                docker.api.remove_image(image["Id"], force=True)
