"""python -m benchmarks.network NETWORK PHOTOS OUT writes a small network's boxes as COCO results.

NETWORK is ModelZoo/yolo-fastest-1.1_body of dog-qiuqiu/Yolo-Fastest, a pretrained person detector.
"""

import json
from pathlib import Path

import cv2
import numpy as np
import typer

from rcov.descriptors.images import list_images, to_colour
from rcov.detect.grouping import Detections
from rcov.files import write_text

SIZE = (320, 320)  # what it was trained at


class Network:
    def __init__(self, folder: Path, size: tuple[int, ...] = SIZE) -> None:
        files = (str(folder / f"yolo-fastest-1.1_body.{kind}") for kind in ("cfg", "weights"))
        self._net, self._size = cv2.dnn.readNetFromDarknet(*files), size

    def __call__(self, image: np.ndarray | Path) -> Detections:
        rgb = to_colour(image)
        self._net.setInput(cv2.dnn.blobFromImage(rgb, 1 / 255, self._size))
        rows = np.vstack(self._net.forward(self._net.getUnconnectedOutLayersNames()))
        rows = rows[rows[:, 4] > 0.005]
        centres, sizes = (rows[:, k : k + 2] * rgb.shape[1::-1] for k in (0, 2))
        boxes, scores = np.hstack([centres - sizes / 2, sizes]), rows[:, 4]
        kept = np.array(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0, 0.45), int)
        boxes[:, 2:] += boxes[:, :2]
        return Detections(boxes.clip(0, rgb.shape[1::-1] * 2), scores).take(kept)


def main(network: Path, photos: Path, out: Path) -> None:
    find = Network(network)
    results = [
        {"image_id": path.name, "bbox": [*box[:2], *box[2:] - box[:2]], "score": float(score)}
        for path in list_images(photos)
        for box, score in zip(*find(path))
    ]
    write_text(out, json.dumps(results))


if __name__ == "__main__":
    typer.run(main)
