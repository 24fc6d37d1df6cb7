"""A real Git checkout for a test, used with its Roost's own environment."""

import subprocess
from pathlib import Path


class Repository:
    def __init__(self, roost, folder):
        self.roost, self.folder = roost, Path(folder)

    @classmethod
    def create(cls, roost, files, folder=None):
        (roost.home / ".gitconfig").write_text(
            '[user]\nname = test\nemail = test@example.invalid\n[protocol "file"]\nallow = always\n'
        )
        repository = cls(roost, folder or roost.project)
        repository.folder.mkdir(exist_ok=True)
        repository.git("init", "-q", "-b", "main")
        if files:
            repository.commit(files, "First")
        return repository

    def git(self, *arguments, check=True):
        done = subprocess.run(["git", *arguments], cwd=self.folder, env=self.roost.env, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def read(self, name):
        return (self.folder / name).read_text()

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "-q", "-m", message)
        return self.git("rev-parse", "HEAD")

    def hook(self, name, script):
        self.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
        (self.folder / ".git/hooks" / name).chmod(0o755)

    def session(self, name, *options):
        """Start a quiet program in a worktree of this, and return that worktree."""
        row = self.roost.json("new", "--name", name, "--worktree", *options, "--", "cat", cwd=self.folder)
        return Repository(self.roost, row["cwd"])

    @property
    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    @property
    def worktrees(self):
        return self.git("worktree", "list").splitlines()[1:]

    @property
    def state(self):
        """All that a refusal must leave as it was."""
        return [self.git(*asked.split()) for asked in ("status --porcelain=2 --branch", "diff", "for-each-ref")]
