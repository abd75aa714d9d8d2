"""Names that a user gives for files, and the work tree that a project may not leave."""

import errno
import os
import re
from collections.abc import Iterable
from pathlib import Path

from treegen.errors import SECRET_NAMES, TreegenError

_ADDRESS = re.compile(
    rf"""(?ix)
      ://  |  ^[\w+:]{{2,}}:/                 # a URL, also once `Path` has made one / of its two
    | ^[^/:]+:[^/]+@[\w.-]+(:\d|/)            # user:password@host/name
    | ({SECRET_NAMES})\s*=                    # host=... password=...
    """
)
_WITH_COLUMN = re.compile(r"(?is)(.*?\.sql)#(.+)")


def file_path(name: str | os.PathLike[str]) -> Path:
    """The path of a file that need not exist. A database's address is refused, and not repeated."""
    try:
        os.stat(name)
        return Path(name)
    except OSError as error:
        cause = error
    if _ADDRESS.search(os.fspath(name)):
        raise TreegenError(
            "a URL cannot be read here, nor a connection string; name a file. "
            "To train or evaluate in a database, give its URL as the data"
        )
    if cause.errno == errno.ELOOP:
        raise TreegenError(f"{name}: its symbolic links form a loop; remove one")
    return Path(name)


def split_column(name: str | os.PathLike[str]) -> tuple[str, str | None]:
    """The two parts of `FILE.sql#COLUMN`. Any other name is all file, as is one that exists."""
    name = os.fspath(name)
    match = _WITH_COLUMN.fullmatch(name)
    return (match[1], match[2]) if match and not os.path.exists(name) else (name, None)


def without_column(name: str | os.PathLike[str]) -> Path:
    return Path(split_column(name)[0])


def real_path(path: Path) -> Path:
    """The file that the path leads to once every link is followed."""
    return Path(os.path.realpath(file_path(without_column(path))))


def same_place(first: Path, second: Path) -> bool:
    return real_path(first) == real_path(second)


def check_inside(folder: Path, paths: Iterable[Path], *, force: bool) -> None:
    """Refuse a path that leads out of `folder`'s work tree unless forced, and any into .git."""
    root = _work_tree(folder)
    for path in paths:
        place = real_path(path)
        # Macs and Windows ignore case, and Windows a final point or space.
        if any(part.casefold().rstrip(". ") == ".git" for part in place.parts):
            raise TreegenError(f"{path} leads into .git; name another place")
        if not (force or place.is_relative_to(root)):
            raise TreegenError(
                f"{path} leads outside the work tree {root}; "
                "move it inside or, if you trust this project, pass --force"
            )


def _work_tree(folder: Path) -> Path:
    """Found without running git, whose configuration can name programs to run."""
    # Down the path as it was written, as a link in a work tree may lead to another one.
    root = None
    written = folder.absolute()
    for step in (*reversed(written.parents), written):
        place = real_path(step)
        if root and step.is_symlink() and not place.is_relative_to(root):
            return root
        root = _git_root(place)
    return root or _without_git(real_path(folder))


def _git_root(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def _without_git(folder: Path) -> Path:
    """The current folder or the one above the project, so that models/ can write to ../app/."""
    home = real_path(Path(os.path.expanduser("~")))
    for candidate in (Path.cwd(), folder.parent):
        if candidate in folder.parents and not home.is_relative_to(candidate):
            return candidate
    return folder
