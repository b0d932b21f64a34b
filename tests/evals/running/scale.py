"""Time and memory of a scripted evaluation: python -m tests.evals.running.scale ROWS"""

import resource
import sys
import tempfile
import time
from pathlib import Path

from tests.evals.running.helpers import TAGGED, write_rows
from tts_graph import ScriptedModel, evaluate


def measure(rows):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data, model = write_rows(folder, rows), ScriptedModel(TAGGED, record=False)
        wall, processor = time.perf_counter(), time.process_time()
        summary = evaluate("cot", data, out=folder / "run", model=model)
        print(
            f"{summary.generated_calls} calls, {time.perf_counter() - wall:.1f} s, "
            f"{time.process_time() - processor:.1f} s of processor time, "
            f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB on Linux"
        )


if __name__ == "__main__":
    measure(int(sys.argv[1]))
