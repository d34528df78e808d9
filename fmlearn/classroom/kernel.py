"""A Jupyter kernel under watch: a folder and an environment of its own, and limits."""

import ast
import base64
import contextlib
import inspect
import json
import os
import queue
import shutil
import site
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
import matplotlib
import psutil
from jupyter_client.kernelspec import KernelSpecManager, NoSuchKernel
from jupyter_client.manager import KernelManager

from fmlearn.classroom import runner

KEPT_VARIABLES = ("PATH", "PYTHONPATH", "SYSTEMROOT", "FMLEARN_ML100K")
WAITING = 4  # times the limit on processor time, for code that sleeps or a machine that is busy
START_SECONDS = 120
DESCRIPTORS = 24  # open files for one kernel: it holds 17, and more while it starts


@dataclass(frozen=True)
class Settings:
    seconds: float = 30  # of processor time, for one statement or test
    megabytes: int = 2000
    kernel: str | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)
    forgiving: bool = True  # whether a file is found by its name, where its path leads nowhere
    cancelled: threading.Event = field(default_factory=threading.Event)


class Stopped(Exception):
    """The kernel is of no more use. The message says what the code did."""


class Kernel:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self.settings, self.folder, self.born = settings, folder, time.time()
        self.seen: set[psutil.Process] = set()
        self.busy = True
        # With no folders to search, "python3" is this very interpreter.
        specs = KernelSpecManager() if settings.kernel else KernelSpecManager(kernel_dirs=[])
        self.manager: Any = KernelManager(
            kernel_name=settings.kernel or "python3",
            kernel_spec_manager=specs,
            connection_file=str(folder / "kernel.json"),
        )
        try:
            specs.get_kernel_spec(self.manager.kernel_name)
        except NoSuchKernel:
            known = ", ".join(specs.find_kernel_specs())
            raise ValueError(f"No kernel is called {settings.kernel!r}. Try: {known}.") from None
        self.client: Any = None

    def start(self) -> None:
        with (self.folder / "kernel.log").open("wb") as log:
            env = _environment(self.folder)
            self.manager.start_kernel(cwd=self.folder, env=env, stdout=log, stderr=log)
        self.process = psutil.Process(self.manager.provisioner.pid)
        self.seen.add(self.process)
        self.client = self.manager.client()
        self.client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        module = (
            "__import__('sys').modules.setdefault('_runner', type(__import__('os'))('_runner'))"
        )
        self._ask(f"exec({inspect.getsource(runner)!r}, vars({module}))", START_SECONDS)
        settings = self.settings
        files = {name: base64.b64encode(data).decode() for name, data in settings.files.items()}
        limits = settings.megabytes * 2**20, WAITING * settings.seconds + 1
        arguments = files, settings.forgiving, *limits
        self._ask(f"__import__('_runner').start(*{arguments!r})", START_SECONDS)

    def step(self, *arguments: Any) -> tuple[str, str]:
        """The result of `Runner.step`."""
        reply = self._ask(f"__import__('_runner').step(*{arguments!r})", self.settings.seconds)
        status, message = json.loads(ast.literal_eval(reply))
        if status == "stopped":
            raise Stopped(message)
        return status, message

    def close(self) -> None:
        if self.client:
            self._family()
            if self.settings.kernel and not self.busy:  # it may be beyond our signals
                with contextlib.suppress(Stopped, CancelledError):
                    self._ask("__import__('_runner').finish()", 2)
            self.client.stop_channels()
        # A process that has cut itself loose still stands in the submission's folder.
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                is_new = process.create_time() > self.born - 2
                if is_new and Path(process.cwd()).is_relative_to(self.folder):
                    self.seen.add(process)
        for process in self.seen:
            with contextlib.suppress(psutil.Error):
                process.kill()
        with contextlib.suppress(OSError):
            self.manager.shutdown_kernel(now=True)  # and with it, its process group

    def _ask(self, expression: str, seconds: float) -> str:
        self.busy, started, before = True, time.monotonic(), None
        self.client.execute("", silent=True, user_expressions={"it": expression}, allow_stdin=False)
        while True:
            with contextlib.suppress(queue.Empty):
                reply = self.client.get_shell_msg(timeout=0.1)["content"]
                break
            if self.settings.cancelled.is_set():
                raise CancelledError
            used, memory = self._usage()
            before = used if before is None else before
            if memory > self.settings.megabytes * 2**20:
                raise Stopped(runner.NO_MEMORY)
            if used - before > seconds or time.monotonic() - started > WAITING * seconds:
                raise Stopped("ran out of time")
            if not self.manager.is_alive():
                raise Stopped("crashed the kernel")
        result = reply.get("user_expressions", {}).get("it", reply)
        if "data" not in result:
            raise Stopped(f"broke the kernel ({result.get('ename')}: {result.get('evalue')})")
        self.busy = False
        return result["data"]["text/plain"]

    def _family(self) -> list[psutil.Process]:
        with contextlib.suppress(psutil.Error):
            self.seen.update(self.process.children(recursive=True))
        return list(self.seen)

    def _usage(self) -> tuple[float, int]:
        seconds, memory = 0.0, 0
        for process in self._family():
            with contextlib.suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])
                memory += process.memory_info().rss
        return seconds, memory


@contextlib.contextmanager
def running(settings: Settings) -> Iterator[Kernel]:
    """A fresh kernel. One that will not start is no student's fault, so that raises OSError."""
    for _ in range(3):  # another program may take a port before the kernel binds it
        with tempfile.TemporaryDirectory(prefix="fmlearn-", ignore_cleanup_errors=True) as name:
            folder = Path(name).resolve()
            with contextlib.closing(Kernel(settings, folder)) as kernel:
                try:
                    kernel.start()
                except Stopped as reason:
                    log = (folder / "kernel.log").read_text("utf-8", "replace")[-1000:]
                    failure = f"The kernel did not start: its launch {reason}.\n{log}".strip()
                    continue
                yield kernel
                return
    raise OSError(failure)


def at_once(jobs: int | None, settings: Settings) -> int:
    """How many kernels to run together."""
    room = psutil.virtual_memory().available // (settings.megabytes * 2**20)
    jobs = jobs or min(joblib.cpu_count(), room)
    if hasattr(os, "sysconf") and (most := os.sysconf("SC_OPEN_MAX")) > 0:
        jobs = min(jobs, most // DESCRIPTORS - 2)
    return max(jobs, 1)


def _environment(folder: Path) -> dict[str, str]:
    homes = ["HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP", "MPLCONFIGDIR"]
    threads = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
    for fonts in Path(matplotlib.get_cachedir()).glob("fontlist-*.json"):
        shutil.copy(fonts, folder)  # or every kernel would search the machine for fonts again
    return {
        **{name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ},
        **dict.fromkeys(homes, str(folder)),
        **dict.fromkeys(threads, "1"),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "MPLBACKEND": "agg",
        "PIP_NO_INDEX": "1",
    }
