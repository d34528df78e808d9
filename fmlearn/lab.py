"""`fmlearn lab`: JupyterLab, set up for the workbook."""

import logging
import os
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import zmq
from jupyter_server import serverapp
from jupyter_server.services.kernels.kernelmanager import MappingKernelManager
from jupyterlab.labapp import LabApp

from fmlearn.teach import editions

NEWS = "@jupyterlab/apputils-extension:announcements"


def split_options(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Ours and JupyterLab's. The 8890 of `--port 8890` is no folder, but `--debug work` has one."""
    flags = {*LabApp.flags, *serverapp.flags}
    ours, theirs, is_value = list[str](), list[str](), False
    for word in words:
        is_option = word.startswith("-") and word not in ("-h", "--help")
        (theirs if is_option or is_value else ours).append(word)
        is_value = is_option and "=" not in word and word.lstrip("-") not in flags
    return ours, theirs


def launch(folder: Path, options: Sequence[str]) -> None:
    """Serve the folder until the learner stops the server."""
    # So that `fmlearn` is a command in JupyterLab's terminals, however this one was started.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if os.path.exists(data := os.environ.get("FMLEARN_ML100K", "")):
        os.environ["FMLEARN_ML100K"] = os.path.abspath(data)  # kernels start in another folder
    LabApp.serverapp_config["tornado_settings"] = {"page_config_hook": _without_prompts}
    # Jupyter counts this in milliseconds, and Tornado, which takes them for seconds, warns.
    logging.getLogger("tornado.general").addFilter(lambda r: "ping_timeout" not in r.getMessage())
    # Said of each notebook that was written outside Jupyter, even with no outputs to distrust.
    logging.getLogger("ServerApp").addFilter(lambda r: "is not trusted" not in r.getMessage())
    chosen = {option.partition("=")[0] for option in options}
    ours = [f"{name}={value}" for name, value in _settings(folder).items() if name not in chosen]
    try:
        LabApp.launch_instance([*ours, *options])
    except SystemExit as end:
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        if end.code and is_root and "--allow-root" not in options:
            raise ValueError(
                "JupyterLab runs as root only with --allow-root. In a container, pass"
                " --allow-root --no-browser --ip=0.0.0.0, and publish its port to this machine"
                " alone (docker run -p 127.0.0.1:8888:8888)."
            ) from None
        raise


def _settings(folder: Path) -> dict[str, object]:
    settings: dict[str, object] = {
        "--ServerApp.root_dir": folder,
        "--LabApp.default_url": f"/lab/tree/{editions.lessons()[0].name}",
        "--ContentsManager.pre_save_hook": "fmlearn.teach.editions.before_save",
        # Routine lines would bury ours.
        "--log-level": "WARN",
        "--LabApp.log_level": "WARN",
    }
    if os.name == "posix":  # a login shell would reset the PATH
        shell = os.environ.get("SHELL") or "sh"
        settings["--ServerApp.terminado_settings"] = {"shell_command": [shell]}
    if hasattr(MappingKernelManager, "transport_encryption") and zmq.has("curve"):
        settings["--MappingKernelManager.transport_encryption"] = "auto"  # or each kernel warns
    return settings


def _without_prompts(handler: object, page: dict[str, Any]) -> dict[str, Any]:
    """No question about Jupyter's news, and no offer to rebuild JupyterLab."""
    return page | {"disabledExtensions": [*page["disabledExtensions"], NEWS], "buildCheck": False}
