from .dbn import DBNClassifier as DBNClassifier
from .discriminant import PCADiscriminant as PCADiscriminant
from .networks import NetworkClassifier as NetworkClassifier
from .som import SOMClassifier as SOMClassifier
from .som import build_hexagonal_grid as build_hexagonal_grid
from .voting import SoftVotingClassifier as SoftVotingClassifier
