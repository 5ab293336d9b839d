"""Start kernels by forking a server that has already imported the scientific libraries.

Those imports take longer than many lessons do. Only on Linux is it safe to fork after them.
Run as a program, this module is the server: each line of its input describes a kernel, and it
answers with that kernel's process ID. The server and its kernels exit when the input is closed.
"""

import contextlib
import gc
import importlib
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import psutil
from jupyter_client.provisioning import LocalProvisioner

_PRELOADED_MODULES = (
    *("cv2", "ipykernel.kernelapp", "ipywidgets", "matplotlib.backends.backend_agg", "pandas"),
    *("scipy.ndimage", "scipy.stats", "seaborn", "skimage.feature", "sklearn.cluster"),
    *("sklearn.decomposition", "sklearn.ensemble", "sklearn.pipeline", "sklearn.svm"),
)


@contextlib.contextmanager
def start_fork_server(environment: Mapping[str, str]) -> Iterator[type[LocalProvisioner]]:
    """Run a fork server for the duration of a ``with`` block.

    Args:
        environment: Variables to add to the environment of the server and its kernels.

    Yields:
        A provisioner class that launches kernels from this server; on other systems, Jupyter's.
    """
    if sys.platform != "linux":
        yield LocalProvisioner
        return
    backend = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}  # as ipykernel sets it
    server: Any = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=backend | os.environ | dict(environment),
        text=True,
        start_new_session=True,
    )
    lock = threading.Lock()

    class ForkingProvisioner(LocalProvisioner):
        process: Any

        async def launch_kernel(self, cmd: list[str], **kwargs: Any) -> Any:
            request = cmd[cmd.index("ipykernel_launcher") + 1 :], kwargs["cwd"]
            with lock:
                print(json.dumps(request), file=server.stdin, flush=True)
                if not (response := server.stdout.readline()):
                    raise OSError("the kernel server exited; its error is printed above")
            self.pid = self.pgid = int(response)
            self.process = psutil.Process(self.pid)
            return self.connection_info

        async def poll(self) -> int | None:
            return None if self.process and self.process.is_running() else 0

        async def wait(self) -> int:
            if self.process:
                self.process.wait()
            self.process = None
            return 0

    with server:
        yield ForkingProvisioner


def _serve_requests() -> tuple[list[str], str]:
    """Fork once per request. Only a child returns, with its arguments and working directory."""
    gc.disable()
    for name in _PRELOADED_MODULES:
        importlib.import_module(name)
    importlib.import_module("numba.core.registry").cpu_target.target_context.refresh()
    gc.freeze()  # a kernel's collections then skip these objects
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # no exited kernel stays a zombie
    for request in sys.stdin:
        if (process_id := os.fork()) == 0:
            return json.loads(request)
        print(process_id, flush=True)
    os._exit(0)  # finalizing the libraries would take a second


def _run_kernel(arguments: list[str], working_directory: str) -> None:
    import numpy as np
    import pandas as pd
    from ipykernel.kernelapp import IPKernelApp

    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    os.chdir(working_directory)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # descriptors 0 and 1 are the server's pipes
    np.random.seed()  # noqa: NPY002, or all kernels would draw the same numbers
    pd.set_option("display.max_columns", 20)  # its default when it is imported inside a kernel
    IPKernelApp.launch_instance(arguments, parent_handle=os.getppid())


if __name__ == "__main__":
    _run_kernel(*_serve_requests())
