"""Process-wide settings and hardware detection. No other module changes global state."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

_tensorflow_process_id: int | None = None


def start_tensorflow(*, threads_per_op: int | None = None, for_encoder: bool = False) -> None:
    """Configure and import TensorFlow without its start-up logs, unless it is already imported.

    TensorFlow's own environment variables, if set, take precedence.

    Args:
        threads_per_op: The intra-op thread count. Default: every core.
        for_encoder: Enable oneDNN, which speeds up transformers and slows down packed LSTMs.
    """
    if "tensorflow" in sys.modules:
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Allocate GPU memory on demand, instead of reserving all of it.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    if not for_encoder:
        # oneDNN caches a kernel for each shape, and each step of a packed LSTM has a new shape.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    if threads_per_op:
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(threads_per_op))
    # Some messages are written to file descriptor 2 before the log level is read.
    stderr_descriptor = os.dup(2)
    try:
        with open(os.devnull, "w") as null_file:  # noqa: PTH123
            os.dup2(null_file.fileno(), 2)
        import tensorflow as tf
        import tensorflow_text  # noqa: F401  (registers the ops that exports use)
    finally:
        os.dup2(stderr_descriptor, 2)
        os.close(stderr_descriptor)
    tf.get_logger().setLevel("ERROR")


@contextmanager
def suppress_library_logs(logger_name: str) -> Iterator[None]:
    """Drop a library's log records below ERROR, and restore its level afterwards."""
    logger = logging.getLogger(logger_name)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def is_forked_from_tensorflow() -> bool:
    """Whether this process was forked from one that had loaded an export.

    TensorFlow's thread pools do not survive a fork, so any op would then block forever.
    """
    return _tensorflow_process_id not in (None, os.getpid())


def record_tensorflow_process() -> None:
    """Record that this process has started TensorFlow's thread pools."""
    global _tensorflow_process_id
    _tensorflow_process_id = os.getpid()


def get_cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kerassent")


def get_recurrent_thread_count() -> int:
    """Threads per op for LSTMs, whose small matmuls gain more from inter-op parallelism."""
    return max(1, min(4, (os.cpu_count() or 1) // 2))


@contextmanager
def enable_bfloat16() -> Iterator[None]:
    """Run float32 graphs in bfloat16 if the CPU supports it. Outputs change slightly."""
    # An encoder's GELU is many times slower in bfloat16.
    os.environ["TF_AUTO_MIXED_PRECISION_GRAPH_REWRITE_INFERLIST_REMOVE"] = "Erfc"
    with set_graph_option("auto_mixed_precision_onednn_bfloat16", has_bfloat16()):
        yield


@contextmanager
def set_graph_option(option: str, value: bool) -> Iterator[None]:
    """Set one of the options of TensorFlow's graph optimizer, and restore it afterwards."""
    import tensorflow as tf

    previous_value = tf.config.optimizer.get_experimental_options().get(option, False)
    tf.config.optimizer.set_experimental_options({option: value})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({option: previous_value})


@cache
def has_bfloat16() -> bool:
    """Whether the CPU has native bfloat16 matmuls. Emulation is slower than float32."""
    if os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "0":
        return False
    cpu_info = Path("/proc/cpuinfo")
    return cpu_info.exists() and "avx512_bf16" in cpu_info.read_text()
