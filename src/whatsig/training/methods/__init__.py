"""The I/Q track's methods. To add one, write its module and add it to `METHODS`."""

from whatsig.errors import WhatsigError, suggestion
from whatsig.training.methods import awn, cvcnn, flacl, hcgdnn, plain, semiamc, sfssei, tcssamr
from whatsig.training.methods.method import Method, SelfTaught

PAPER_METHODS = {
    "tcssamr": tcssamr.METHOD,
    "semiamc": semiamc.METHOD,
    "hcgdnn": hcgdnn.METHOD,
    "petcgdnn": plain.PET_CGDNN,
    "awn": awn.METHOD,
    "mcldnn": plain.MCLDNN,
    "icamcnet": plain.IC_AMCNET,
    "cvcnn": cvcnn.METHOD,
    "sfssei": sfssei.METHOD,
    "flacl-scratch": flacl.FROM_SCRATCH,
    "flacl": flacl.METHOD,
    "flacl-no-eph": flacl.WITHOUT_EPH,
}
DEFAULT_METHOD = "invariant"
METHODS: dict[str, Method | SelfTaught] = {
    **PAPER_METHODS,
    "invariant-scratch": SelfTaught("Invariant (SL)", pretrains=False, self_trains=False),
    "invariant-no-pupils": SelfTaught("Invariant (w/o self-training)", self_trains=False),
    DEFAULT_METHOD: SelfTaught("Invariant"),
}


def find_method(name: str) -> Method | SelfTaught:
    if name not in METHODS:
        hint = suggestion(name, METHODS)
        raise WhatsigError(f"unknown method {name!r}{hint}; choose from {', '.join(METHODS)}")
    return METHODS[name]
