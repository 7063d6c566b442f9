"""Small footage and models, made on the spot."""

import cv2
import numpy as np
import onnx

from trackproof import Sequence

RED, BLUE = (0, 0, 255), (255, 0, 0)


def texture(width, height, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def no_detections():
    return Sequence(frames=[], ids=[], boxes=np.empty((0, 4)))


def write_walkers(folder, length, video=False):
    """A red and a blue walker before a camera that pans 2 px a frame. Returns footage and boxes."""
    scenery, rows, images = texture(240 + 2 * length, 160), [], []
    for step in range(length):
        images.append(image := scenery[:, 2 * step : 2 * step + 240].copy())
        for colour, left, top in ((RED, 10 + step, 10), (BLUE, 200 - step, 90)):
            image[top : top + 60, left : left + 24] = colour
            rows.append(f"{step + 1},-1,{left},{top},24,60,0.9\n")
    (folder / "boxes.txt").write_text("".join(rows))
    if video:
        path = folder / "walk.avi"
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 12, (240, 160))
        for image in images:
            writer.write(image)
        writer.release()
    else:
        (path := folder / "walk").mkdir()
        for step, image in enumerate(images):
            cv2.imwrite(str(path / f"frame{step + 1}.png"), image)
    return path, folder / "boxes.txt"


def write_mean_colour_model(path, batch):
    """An embedder whose output is the mean of each channel of its input."""
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        means (float[{batch}, 3, 32, 16] crops) => (float[{batch}, 3, 1, 1] vectors) {{
            vectors = GlobalAveragePool(crops)
        }}""")
    onnx.save(model, path)
    return path
