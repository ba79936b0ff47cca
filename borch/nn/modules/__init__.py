"""The layers, in the modules where PyTorch keeps them."""

from borch._core.absent import module_getattr
from borch.nn.modules.activation import *
from borch.nn.modules.adaptive import *
from borch.nn.modules.batchnorm import *
from borch.nn.modules.channelshuffle import *
from borch.nn.modules.container import *
from borch.nn.modules.conv import *
from borch.nn.modules.distance import *
from borch.nn.modules.dropout import *
from borch.nn.modules.flatten import *
from borch.nn.modules.fold import *
from borch.nn.modules.instancenorm import *
from borch.nn.modules.linear import *
from borch.nn.modules.loss import *
from borch.nn.modules.module import *
from borch.nn.modules.normalization import *
from borch.nn.modules.padding import *
from borch.nn.modules.pixelshuffle import *
from borch.nn.modules.pooling import *
from borch.nn.modules.rnn import *
from borch.nn.modules.sparse import *
from borch.nn.modules.transformer import *
from borch.nn.modules.upsampling import *

__getattr__ = module_getattr(__name__)
