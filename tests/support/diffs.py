"""What `git diff` would print, for the scans."""


def patch(path, *lines, header=""):
    head = f"diff --git a/{path} b/{path}\n{header}--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n"
    return head + "".join(f"{line}\n" for line in lines)


def creation(path, *lines):
    return patch(path, *(f"+{line}" for line in lines), header="new file mode 100644\n")


def deletion(path, *lines):
    return patch(path, *(f"-{line}" for line in lines), header="deleted file mode 100644\n")


def rename(old, new):
    header = f"similarity index 100%\nrename from {old}\nrename to {new}\n"
    return f"diff --git a/{old} b/{new}\n{header}"
