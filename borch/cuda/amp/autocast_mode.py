"""A path that `autocast` is imported from."""

from borch.cuda import amp as _amp
from borch.cuda.amp import custom_bwd as custom_bwd
from borch.cuda.amp import custom_fwd as custom_fwd

autocast = _amp.autocast
