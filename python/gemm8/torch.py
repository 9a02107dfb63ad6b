"""Runs a PyTorch model's linear layers on gemm8: `gemm8.torch.quantize(model)`."""

from gemm8_torch import LayerReport, Linear, Report, quantize, report

__all__ = ["LayerReport", "Linear", "Report", "quantize", "report"]
