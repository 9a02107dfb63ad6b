"""The PyTorch plug-in, which users import as gemm8.torch. It uses gemm8's public names alone."""

from ._linear import Linear
from ._quantize import quantize, report
from ._report import LayerReport, Report

__all__ = ["LayerReport", "Linear", "Report", "quantize", "report"]
