from .finder import Finder as Finder
from .finder import load_finder as load_finder
from .person import Network as Network
from .person import load_network as load_network
