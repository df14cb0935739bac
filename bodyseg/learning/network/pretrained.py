"""The published weights that training starts from, each pinned to one revision."""

from typing import TYPE_CHECKING

from bodyseg.errors import BodysegError

if TYPE_CHECKING:
    from torch import Tensor

DINO = "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"
MOBILENET = "timm/mobilenetv3_large_100.ra_in1k@96f46a1c52932f27492dff66c72378eb99b443a7"


def pretrained_weights(model: str) -> dict[str, "Tensor"]:
    """Download a model's weights, or take them from the Hugging Face cache."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    name, revision = model.split("@")
    try:
        return load_file(hf_hub_download(name, "model.safetensors", revision=revision))
    except OSError as error:
        raise BodysegError(f"cannot fetch the weights of {name}: {error}") from None
