import os
import subprocess
import sys

SCRIPT = """
from vif_saa.jit import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


def test_kernels_are_cached_and_a_damaged_cache_heals(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = os.environ | {"VIF_SAA_CACHE": str(tmp_path / "cache")}

    def run():
        command = [sys.executable, tmp_path / "script.py"]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert [run(), run()] == [["42", "0"], ["42", "1"]]
    for file in tmp_path.glob("cache/**/*.nb?"):
        file.write_bytes(file.read_bytes()[:20])
    assert [run(), run()] == [["42", "0"], ["42", "1"]]
