"""The ops, one file a family. Importing a family installs its functions and Tensor methods."""

import importlib
import pkgutil

for _family in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_family.name)
