"""Triton's and tinygrad's interfaces for back ends are internal, so amdc serves only the releases that it knows."""

from importlib import metadata

SUPPORTED = {"tinygrad": "0.14", "triton": "3.9"}


def require(package: str) -> None:
    """Raises `ImportError` unless a supported release of `package` is installed."""
    series = SUPPORTED[package]
    cure = f"pip install '{package}=={series}.*'"
    try:
        version = metadata.version(package)
    except metadata.PackageNotFoundError:
        raise ImportError(f"amdc.{package} needs {package} {series}, which is not installed: {cure}") from None
    if version.split(".")[:2] != series.split("."):
        raise ImportError(f"amdc.{package} supports {package} {series}, not {version}: {cure}")
