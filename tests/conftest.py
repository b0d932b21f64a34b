import os
import shutil

# Without a GPU the Triton kernels run in its interpreter, which must be chosen before its import.
if not shutil.which("nvidia-smi"):
    os.environ["TRITON_INTERPRET"] = "1"
