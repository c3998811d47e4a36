"""A store's file, and the short-lived files beside it."""

import glob
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def size(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_size
    return None


def identity(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino
    return None


def stamp(path: Path | None) -> str:
    """Changes whenever a store or an export is written. It takes no lock."""
    if path is None:
        return ""
    stats = []
    for file in sorted(path.glob("*")) if path.is_dir() else (path, Path(f"{path}.wal")):
        with suppress(OSError):
            stats.append(file.stat())
    return " ".join(f"{each.st_ino}:{each.st_size}:{each.st_mtime_ns}" for each in stats)


def sync_folder(folder: Path) -> None:
    """Makes the names in a folder survive a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def draft(store: Path) -> Path:
    """Where this thread makes a new store. Others may be making one too."""
    return store.with_name(f".{store.name}.draft-{os.getpid()}-{threading.get_ident()}")


def replacement(store: Path) -> Path:
    """Where the holder of the store's lock writes its successor."""
    return store.with_name(f".{store.name}.replacement")


def door(store: Path) -> Path:
    """Where those who wait for a running ingest knock."""
    return store.with_name(f".{store.name}.ingest")


def remove_drafts(store: Path) -> None:
    remove(store.parent.glob(f".{glob.escape(store.name)}.draft-*"))


def remove_replacement(store: Path) -> None:
    remove([replacement(store), Path(f"{replacement(store)}.wal")])


def remove_spilled(store: Path) -> None:
    for folder in store.parent.glob(f"{glob.escape(store.name)}.tmp*"):
        remove(folder.glob("duckdb_temp_*"))
        with suppress(OSError):
            folder.rmdir()


def remove(files: Iterable[Path]) -> None:
    for file in files:
        with suppress(OSError):
            file.unlink()
