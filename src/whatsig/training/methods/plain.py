"""The methods that are a network trained with cross-entropy and nothing else."""

from whatsig.models.iq.icamcnet import IcAmcNet
from whatsig.models.iq.mcldnn import Mcldnn
from whatsig.models.iq.petcgdnn import PetCgdnn
from whatsig.training.methods.method import Method, one_size

PET_CGDNN = Method("PET-CGDNN", one_size(PetCgdnn))
MCLDNN = Method("MCLDNN", one_size(Mcldnn))
IC_AMCNET = Method("IC-AMCNet", one_size(IcAmcNet))
