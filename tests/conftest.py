import gc
import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Tests run side by side, and their matrices are small: further BLAS threads would only contend.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("FLUEWISE_CORES", "1")

from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_collection_finish():
    """The libraries and the tests stay for good, and searching them for garbage is slow."""
    gc.freeze()
