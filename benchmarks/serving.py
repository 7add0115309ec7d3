"""The API under load, and under schemathesis: python benchmarks/serving.py

It starts `suture serve` on a free loopback port, with the default model of a simulated clinic. Each request
is another patient. Latency counts from the moment a request was due, so a server that falls behind shows.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import numpy as np

import suture

CONNECTIONS = 8
LOADS = (("/api/risk", 200, 60), ("/api/advice", 20, 10))  # A path, requests a second, and seconds.
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def send(port, path, schedule, deadline):
    """Post each body at its time. A failed request, or one not sent by the deadline, has a latency of NaN."""
    connection, latencies = HTTPConnection("127.0.0.1", port, timeout=10), np.full(len(schedule), np.nan)
    for at, (due, body) in enumerate(schedule):
        time.sleep(max(0, due - time.perf_counter()))
        if time.perf_counter() > deadline:
            break
        try:
            connection.request("POST", path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            if "risk" in json.load(response) and response.status == 200:
                latencies[at] = time.perf_counter() - due
        except (OSError, HTTPException):
            connection.close()
    return latencies


def load(port, path, rate, duration):
    table = suture.simulate_clinic(rate * duration, seed=1).table.drop(columns=["patient_id", "died"])
    bodies = table.to_json(orient="records", lines=True).encode().splitlines()
    start = time.perf_counter()
    schedule = [(start + at / rate, body) for at, body in enumerate(bodies)]
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        shares = [schedule[first::CONNECTIONS] for first in range(CONNECTIONS)]
        latencies = np.hstack(
            list(pool.map(lambda share: send(port, path, share, start + 2 * duration), shares))
        )
    errors, taken = np.isnan(latencies).sum(), time.perf_counter() - start
    median, slow = 1000 * np.nanpercentile(latencies, [50, 99])
    served = (len(bodies) - errors) / taken
    print(f"| `{path}` | {len(bodies):,} | {served:.0f} | {errors} | {median:.1f} ms | {slow:.0f} ms |")


def fuzz(port, folder):
    if not shutil.which("schemathesis"):
        return "schemathesis is not installed."
    command = ["schemathesis", "run", f"http://127.0.0.1:{port}/openapi.json", "--checks", CHECKS]
    command += ["--max-examples", "200", "--seed", "0"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, check=False)
    cases = re.search(r"\d+ generated.*", done.stdout)
    return done.stdout if done.returncode or not cases else f"schemathesis: {cases[0]}."


def main():
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.suture")
        suture.fit(suture.simulate_clinic(2_000).table, "died", folds=2, repeats=1).model.save(model)
        command = [sys.executable, "-m", "suture", "serve", model, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
                print("| Path | Requests | A second | Errors | Median | 99th centile |\n" + "|---" * 6 + "|")
                for path, rate, duration in LOADS:
                    load(port, path, rate, duration)
                print(f"\n{fuzz(port, folder)}")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
