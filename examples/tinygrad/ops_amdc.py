"""`amdc.tinygrad` under another name. Importing it works with the Python package, or with the C library alone."""

import sys
from pathlib import Path

# It goes last, so that an installed package comes before it.
sys.path.append(str(Path(__file__).parent / "c_api"))

from amdc.tinygrad import AMDCAllocator, AMDCCompiler, AMDCDevice, AMDCProgram, AMDCRenderer

__all__ = ["AMDCAllocator", "AMDCCompiler", "AMDCDevice", "AMDCProgram", "AMDCRenderer"]
