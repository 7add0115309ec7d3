"""Starting and stopping the real command, on a free loopback port."""

import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import CancelledError
from contextvars import copy_context

import pytest
from support import run

from suture.base import progress

pytest.importorskip("fastapi", reason="needs the serve extra")


def test_a_port_in_use_is_refused(model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in run("serve", model, "--port", taken.getsockname()[1], expect=1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_does_not_wait_for_a_stalled_upload(model):
    command = [sys.executable, "-m", "suture", "serve", model, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
            with socket.create_connection(("127.0.0.1", port), timeout=30) as client:
                headers = "Host: localhost\r\nContent-Length: 99\r\nExpect: 100-continue"
                client.sendall(f"POST /api/file HTTP/1.1\r\n{headers}\r\n\r\n".encode())
                assert b"100 Continue" in client.recv(999)
                server.send_signal(signal.SIGINT)
                assert b" 503 " in client.recv(999)
            assert "Traceback" not in server.communicate(timeout=30)[1]
            assert server.returncode == 0
        finally:
            server.kill()


def test_work_that_nobody_awaits_ends_at_its_next_step():
    def work():
        with progress.task("Advising", 1) as advance:
            advance()

    with progress.interruptible():
        handed_over = copy_context()
        handed_over.run(work)
    with pytest.raises(CancelledError):
        handed_over.run(work)
