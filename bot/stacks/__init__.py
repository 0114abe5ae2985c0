"""What a repository is built with, and so how to set it up and check it.

Everything here is a guess from what the repository says of itself. A rule that is unsure writes no
command and leaves a gap, which is a sentence for the user.
"""

from bot.stacks.detection import Detection, detect
from bot.stacks.folder import MAX_FILE_BYTES, Folder

__all__ = ["MAX_FILE_BYTES", "Detection", "Folder", "detect"]
