"""The read-only tools with which an agent looks at a repository."""

from pydantic import Field

from bot.agents.model import Tool
from bot.frozen import Frozen
from bot.workspace.tree import Tree


class ListFiles(Frozen):
    """List the repository's files under a folder, at any depth. In a long listing, deep folders
    show only their number of files; list such a folder to see inside."""

    folder: str = Field(default="", description="From the repository's root. Empty for all of it.")


class SearchFiles(Frozen):
    """Find lines in the repository's text files, as `git grep -E` does. Case matters. Gives
    path:line:text, and only the first matches of a file that has many."""

    pattern: str = Field(description="A POSIX extended regular expression.")
    folder: str = Field(default="", description="A folder or file to search. Empty for all.")


class ReadFile(Frozen):
    """Read a text file of the repository, with line numbers. A long file comes in parts."""

    path: str = Field(description="From the repository's root.")
    first_line: int = Field(default=1, description="The first line to return: 1 for the start.")


def tools_for(tree: Tree | None) -> tuple[Tool, ...]:
    if tree is None:
        return ()
    return (
        Tool("list_files", ListFiles, lambda call: tree.list(call.folder)),
        Tool("search_files", SearchFiles, lambda call: tree.search(call.pattern, call.folder)),
        Tool("read_file", ReadFile, lambda call: tree.read(call.path, call.first_line)),
    )
