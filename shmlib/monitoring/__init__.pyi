from .compensation import FrequencyClassifier as FrequencyClassifier
from .compensation import TemperatureCompensatedEstimator as TemperatureCompensatedEstimator
from .compensation import TemperatureCorrection as TemperatureCorrection
from .control_chart import ControlChart as ControlChart
from .detector import ModalBaseline as ModalBaseline
from .detector import ModalDetector as ModalDetector
from .novelty import FrequencyNovelty as FrequencyNovelty
from .novelty import NeighbourNovelty as NeighbourNovelty
