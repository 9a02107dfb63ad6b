"""Where calls run. No setting changes a result."""

from typing import Literal, TypeAlias

from . import _core
from ._arguments import choose, integer

Isa: TypeAlias = Literal["portable", "avx2", "avx_vnni", "avx512_vnni", "amx"]
_ISAS: dict[Isa, int] = {"portable": 1, "avx2": 2, "avx_vnni": 3, "avx512_vnni": 4, "amx": 5}


def isa_code(isa: Isa | None) -> int:
    return 0 if isa is None else choose(_ISAS, isa, "isa")


def thread_count(count: int | None, name: str) -> int:
    return 0 if count is None else integer(count, name, 1, 1024)


def available_isas() -> list[Isa]:
    """The ISAs that the CPU and the cap allow, from the slowest."""
    return [isa for isa, code in _ISAS.items() if _core.is_available(code)]


def get_isa() -> Isa:
    """The ISA that calls use unless they name one."""
    return list(_ISAS)[_core.get_isa() - 1]


def set_max_isa(isa: Isa | None) -> None:
    """Caps the ISA for the whole process. None lifts the cap."""
    _core.set_max_isa(isa_code(isa))


def get_num_threads() -> int:
    """The most threads that a call uses unless it names a number."""
    return _core.get_num_threads()


def set_num_threads(count: int | None) -> None:
    """Sets the most threads for the whole process. None restores the default."""
    _core.set_num_threads(thread_count(count, "count"))
