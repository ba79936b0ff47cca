"""Optimizers, which update parameters from their gradients, and learning-rate schedules."""

from borch._core.absent import module_getattr
from borch.optim._adafactor import Adafactor
from borch.optim._muon import Muon
from borch.optim.adadelta import Adadelta
from borch.optim.adagrad import Adagrad
from borch.optim.adam import Adam
from borch.optim.adamax import Adamax
from borch.optim.adamw import AdamW
from borch.optim.asgd import ASGD
from borch.optim.lbfgs import LBFGS
from borch.optim.nadam import NAdam
from borch.optim.optimizer import Optimizer
from borch.optim.radam import RAdam
from borch.optim.rmsprop import RMSprop
from borch.optim.rprop import Rprop
from borch.optim.sgd import SGD

Adafactor.__module__ = Muon.__module__ = __name__

__getattr__ = module_getattr(__name__)
