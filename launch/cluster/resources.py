"""The cores and host memory that a Slurm job asks for. Most sites give one core by default."""

import math
import subprocess
from collections.abc import Mapping, Sequence

from promptsweep.search.errors import ModelError
from promptsweep.search.models.settings import ModelSettings

GIB = 1 << 30
PROCESS_BYTES = 6 * GIB  # Python, torch with CUDA's libraries, and one pass
GPU_CORES = 4  # for each GPU: launching its kernels, tokenizing, and converting weights at load
CPU_CORES = 16  # a pass of 1,024 tokens leaves more threads too little to do


def resources(
    models: Sequence[ModelSettings], gpus: int, sbatch: Mapping[str, object]
) -> dict[str, object]:
    """sbatch options for what ``sbatch`` leaves open, within the partition's largest node."""
    tasks = str(sbatch.get("ntasks_per_node", ""))
    count = int(tasks) if tasks.isdecimal() else max(1, gpus)
    most_cores, most_mib = _largest_node(sbatch.get("partition"))
    local = [model for model in models if not model.endpoint]
    asked: dict[str, object] = {}
    if not {"cpus_per_task", "cpus_per_gpu"} & set(sbatch):
        cores = (GPU_CORES if gpus else CPU_CORES) if local else 1
        asked["cpus_per_task"] = int(max(1, min(cores, most_cores / count)))
    if not {"mem", "mem_per_cpu", "mem_per_gpu"} & set(sbatch):
        weights = max((_weight_bytes(model, count, gpus > 0) for model in local), default=0)
        asked["mem"] = f"{min(math.ceil((weights + count * PROCESS_BYTES) / 2**20), most_mib)}M"
    return asked


def _weight_bytes(settings: ModelSettings, tasks: int, on_gpu: bool) -> int:
    """The files, which a node's tasks share, and each task's copy of what it must convert."""
    from promptsweep.search.models.local.checkpoint import empty_network

    try:
        network = empty_network(settings)
    except ModelError:
        if settings.backend:  # its name need not be one that transformers knows
            return 0
        raise
    saved = network.config.dtype
    width = 4 if saved is None else saved.itemsize
    running = 4 if settings.dtype == "float32" or (settings.dtype == "auto" and not on_gpu) else 2
    as_saved = on_gpu and settings.dtype in ("auto", str(saved).removeprefix("torch."))
    # Experts are saved one by one, and joined into weights of three dimensions as they load.
    copied = sum(w.numel() for w in network.parameters() if w.ndim > 2 or not as_saved)
    return int(network.num_parameters() * width + tasks * copied * running)


def _largest_node(partition: object) -> tuple[float, float]:
    """Its cores and its MiB. Slurm refuses a job that no node could hold."""
    command = ["sinfo", "--noheader", "--exact", "--format=%c %m %P"]
    command += [f"--partition={partition}"] if partition else []
    try:
        output = subprocess.run(command, capture_output=True, text=True, timeout=30).stdout
        nodes = [line.split() for line in output.splitlines()]
        default = [node for node in nodes if not partition and node[2].endswith("*")]
        return max((int(cores), int(mib)) for cores, mib, _ in default or nodes)
    except OSError, ValueError, subprocess.TimeoutExpired:
        return math.inf, math.inf
