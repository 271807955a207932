"""Builds the stand-in accelerator for the PyTorch that the tests use."""

import functools
import hashlib
import json

from tests.support.jobs import TORCH_PYTHON, need_torch
from tests.support.product import BUILD, ROOT, need, run

STANDINS = ROOT / "tests/standins"
DESCRIBE = """
import json, torch, torch.utils.cpp_extension as extension
abi = int(torch.compiled_with_cxx11_abi())
print(json.dumps([torch.__version__, extension.include_paths(), extension.library_paths(), abi]))
"""


@functools.cache
def accelerator_environment():
    need_torch()
    need("g++")
    source, description = STANDINS / "torch_npu/device.cpp", run([TORCH_PYTHON, "-c", DESCRIBE], check=True).stdout
    library = BUILD / f"standins/device-{hashlib.sha1(source.read_bytes() + description.encode()).hexdigest()[:8]}.so"
    if not library.exists():
        _, includes, libraries, abi = json.loads(description)
        library.parent.mkdir(parents=True, exist_ok=True)
        compiler = ["g++", "-std=c++20", "-shared", "-fPIC", "-Wall", "-Wextra", f"-D_GLIBCXX_USE_CXX11_ABI={abi}"]
        folders = [*(f"-isystem{folder}" for folder in includes), *(f"-L{folder}" for folder in libraries)]
        linker = ["-Wl,-soname,libascendcl.so", "-ltorch_cpu", "-lc10"]
        run([*compiler, *folders, source, *linker, "-o", library], check=True, timeout=400)
    return {"STANDIN_DEVICE": str(library), "PYTHONPATH": str(STANDINS)}
