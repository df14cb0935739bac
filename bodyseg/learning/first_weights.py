"""Where `fit_weights` starts when it starts afresh. The read-outs start from nothing."""

import dataclasses

from bodyseg.likelihood.weights import Trust, Weights

_SILENT = Trust(keypoints=0, figure=0, occluder=0, clothing=0, limbs=0, viewpoint=0, in_picture=0)

_GENERATIVE = Weights(
    temperature=2.8,
    softening=15.0,
    apart=3.0,
    colour=0.22,
    skin=0.13,
    outline=1.0,
    seams=0.42,
    box=2.5,
    area=0.005,
    outside=0.42,
    occluder=0.3,
    smoothness=2.5,
    class_sharpness=1.2,
    cut_colour=0.25,
)
_PARTS = Weights(
    temperature=8.0,
    softening=8.0,
    doubt=0.12,
    apart=3.0,
    colour=0.3,
    skin=0.08,
    outline=1.35,
    seams=0.37,
    box=2.0,
    area=0.003,
    outside=0.42,
    occluder=0.045,
    trust={
        "parts": dataclasses.replace(
            _SILENT, keypoints=1.2, figure=0.026, occluder=0.06, in_picture=2.0
        ),
        "facing": dataclasses.replace(_SILENT, viewpoint=2.0),
    },
    smoothness=3.4,
    class_sharpness=1.3,
    cut_colour=0.38,
)
_NETWORK = Weights(
    temperature=1.4,
    softening=15.0,
    slack=2.5,
    doubt=0.08,
    apart=2.0,
    colour=0.05,
    skin=0.0,
    outline=0.4,
    seams=0.15,
    box=1.2,
    area=0.0,
    outside=0.1,
    occluder=0.1,
    trust={
        "network": Trust(keypoints=1.2, figure=0.1, occluder=0.1, clothing=0.06, limbs=0.045),
        "parts": _SILENT,
        "facing": dataclasses.replace(_SILENT, viewpoint=0.3),
    },
    smoothness=1.4,
    class_sharpness=1.0,
    cut_colour=0.2,
)

FIRST_WEIGHTS = {
    "generative": _GENERATIVE,
    "parts": _PARTS,
    "paper": dataclasses.replace(_GENERATIVE, apart=0.0, colour=0.3, outline=0.7, occluder=0.0),
    "network": _NETWORK,
    # `fast` takes so few steps that nearly every sweep must be accepted.
    "small": dataclasses.replace(_NETWORK, temperature=1.6, softening=30.0),
}
