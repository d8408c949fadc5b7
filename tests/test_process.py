"""What can be seen only from outside a process: imports, the cache of compiled code, and Ctrl-C."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import random_diagrams, small_classifier

import sk_perslay as skp

HEAD = "import sys, networkx as nx, sk_perslay as skp\n"


def run(code, **options):
    command = [sys.executable, "-c", HEAD + code]
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_the_graph_steps_do_not_import_torch():
    code = """
union = skp.ChannelUnion([("heat", skp.HeatKernelSignature())])
skp.GraphPersistence().transform(union.fit_transform(skp.datasets.make_graph_classification(3)[0]))
skp.WeisfeilerLemanCounts, skp.bounds.kl_inverse(0, 1)
print("torch" in sys.modules, skp.PerslayClassifier and "torch" in sys.modules)"""
    assert run(code) == ["False", "True"]


@pytest.mark.parametrize("has_user_cache", [True, False])
def test_kernels_run_where_the_install_folder_cannot_be_written(tmp_path, has_user_cache):
    package = tmp_path / "sk_perslay"
    shutil.copytree(Path(skp.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the place of the folder stops the superuser too, which permissions would not.
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").mkdir() if has_user_cache else (tmp_path / "home").touch()
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment.update(HOME=str(tmp_path / "home"), XDG_CACHE_HOME=str(tmp_path / "home"))
    code = "print(skp.__file__, len(skp.datasets.make_graph_classification(3)[0]))"
    assert run(code, cwd=tmp_path, env=environment) == [str(package / "__init__.py"), "3"]
    assert any(tmp_path.rglob("*.nbi")) == has_user_cache


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_long_transform_answers_ctrl_c(n_jobs):
    code = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
step = skp.HeatKernelSignature(n_jobs={n_jobs}, max_work=float("inf"))
step.transform([nx.path_graph(3)])
graphs = skp.Graphs.from_networkx([nx.random_regular_graph(4, 10_000, seed=0)])[[0] * 200]
print(flush=True)
step.transform(graphs)"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HEAD + code], **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
def test_a_forked_worker_predicts_whatever_the_parent_was_doing(tmp_path):
    X, y = random_diagrams()
    models = [
        small_classifier(width=512, max_epochs=1, n_threads=n, reg_lambda=1e-9).fit(X, y) for n in (1, 2)
    ]
    (tmp_path / "stored").write_bytes(pickle.dumps((models, X)))
    code = """
import multiprocessing, pickle, threading, torch
from sk_perslay._core import parallel
from sk_perslay.training import _runtime
torch.set_num_threads(2)
models, X = pickle.load(open("stored", "rb"))
expected = [model.predict(X).tolist() for model in models]
torch.ones(10**6).sum()  # OpenMP's threads now run.

def hold():
    with parallel._lock, _runtime._process.threads_lock, _runtime._process.random_lock:
        held.set()
        forked.wait()

held, forked = threading.Event(), threading.Event()
threading.Thread(target=hold).start()
held.wait()
with multiprocessing.get_context("fork").Pool(1) as pool:
    forked.set()
    print([pool.apply_async(model.predict, [X]).get(120).tolist() for model in models] == expected)"""
    environment = {key: value for key, value in os.environ.items() if not key.endswith("_NUM_THREADS")}
    environment["PYTHONPATH"] = str(Path(skp.__file__).parents[1])
    assert run(code, cwd=tmp_path, env=environment) == ["True"]
