"""One method of peers.py, in a process of its own and perhaps in a venv without bodyseg.

Usage: peer_methods.py METHOD FOLDER. Reads a person's number from each line of standard input,
segments FOLDER/NUMBER.npz, writes FOLDER/METHOD-NUMBER.npy, and answers with a line of JSON.
"""

import json
import resource
import sys
import time
from pathlib import Path

import numpy as np

SAM_MODEL = "facebook/sam2.1-hiera-tiny"
DETR_MODEL, DETR_SURE = "facebook/detr-resnet-50", 0.9
SAM_SIDE = 1024
IMAGENET = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]


def load_bodyseg(preset, **overrides):
    import bodyseg

    def segment(image, box):
        try:
            return bodyseg.segment(image, box or None, preset=preset, **overrides).mask
        except bodyseg.NoPersonFound:
            return np.zeros(image.shape[:2], bool)

    return segment


def load_grabcut():
    import cv2

    def segment(image, box):
        x0, y0, x1, y1 = (round(side) for side in box)
        labels, models = np.zeros(image.shape[:2], np.uint8), np.zeros((2, 1, 65))
        cv2.setRNGSeed(0)
        cv2.grabCut(image, labels, (x0, y0, x1 - x0, y1 - y0), *models, 5, cv2.GC_INIT_WITH_RECT)
        return (labels == cv2.GC_FGD) | (labels == cv2.GC_PR_FGD)

    return segment


def load_mediapipe():
    import mediapipe

    pose = mediapipe.solutions.pose.Pose(
        static_image_mode=True, model_complexity=1, enable_segmentation=True
    )

    def segment(image, box):
        probability = pose.process(image).segmentation_mask  # it takes no box
        return np.zeros(image.shape[:2], bool) if probability is None else probability > 0.5

    return segment


def load_selfie():
    import mediapipe

    model = mediapipe.solutions.selfie_segmentation.SelfieSegmentation(model_selection=0)
    return lambda image, box: model.process(image).segmentation_mask > 0.5


def load_sam():
    import torch
    from torch.nn.functional import interpolate
    from transformers import Sam2Model

    model = Sam2Model.from_pretrained(SAM_MODEL, use_safetensors=True, use_kernels=False).eval()
    mean, spread = torch.tensor(IMAGENET)[..., None, None]

    @torch.inference_mode()
    def segment(image, box):
        height, width = image.shape[:2]
        pixels = (torch.from_numpy(image).permute(2, 0, 1)[None] / 255 - mean) / spread
        prompt = torch.tensor([[box]]) * SAM_SIDE / torch.tensor([width, height] * 2)
        found = model(
            pixel_values=interpolate(pixels, SAM_SIDE, mode="bilinear"),
            input_boxes=prompt,
            multimask_output=False,
        )
        return (interpolate(found.pred_masks[0], (height, width), mode="bilinear") > 0)[
            0, 0
        ].numpy()

    return segment


def load_detr_with_sam():
    import torch
    from transformers import DetrForObjectDetection, DetrImageProcessor

    processor, outline = DetrImageProcessor.from_pretrained(DETR_MODEL), load_sam()
    model = DetrForObjectDetection.from_pretrained(DETR_MODEL, use_safetensors=True).eval()

    @torch.inference_mode()
    def segment(image, box):
        outputs = model(**processor(images=image, return_tensors="pt"))
        (found,) = processor.post_process_object_detection(outputs, DETR_SURE, [image.shape[:2]])
        boxes = found["boxes"][found["labels"] == model.config.label2id["person"]]
        if not len(boxes):
            return np.zeros(image.shape[:2], bool)
        return outline(image, boxes[(boxes[:, 2:] - boxes[:, :2]).prod(1).argmax()].tolist())

    return segment


def load(method):
    peers = {"GrabCut": load_grabcut, "SAM": load_sam, "DETR with SAM": load_detr_with_sam}
    peers |= {"MediaPipe Pose": load_mediapipe, "MediaPipe Selfie": load_selfie}
    if method in peers:
        return peers[method]()
    if method == "generative":
        return load_bodyseg("balanced", network=False, detector=False)
    return load_bodyseg(method)


def peak_megabytes():
    if sys.platform == "linux":  # there getrusage would count the parent's peak too
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def serve(method, folder):
    answers, sys.stdout = sys.stdout, sys.stderr  # libraries may print
    segment = load(method)
    for line in sys.stdin:
        with np.load(folder / f"{int(line)}.npz") as person:
            image, box = person["image"], tuple(person["box"].tolist())
        wall, cpu = time.perf_counter(), time.process_time()
        mask = segment(image, box)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        np.save(folder / f"{method}-{int(line)}.npy", mask)
        answer = {"ms": 1000 * wall, "cpu_ms": 1000 * cpu, "peak_mb": peak_megabytes()}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], Path(sys.argv[2]))
