"""What a user would write in place of `startover run`: python peer.py FOLDER CLASSES OUT.csv

With 0 classes it only computes the features, as a user would in place of `startover.embed`.
"""

import sys
from pathlib import Path

import pandas as pd
import pillow_heif
import timm
import torch
from PIL import Image
from sklearn.cluster import AgglomerativeClustering

folder, classes, out = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
pillow_heif.register_heif_opener()
name = "vit_small_patch14_dinov2.lvd142m"
model = timm.create_model(name, pretrained=True, img_size=224, num_classes=0).eval()
transform = timm.data.create_transform(224, interpolation="bicubic")
paths, features = sorted(folder.glob("*/*")), []
with torch.inference_mode():
    for start in range(0, len(paths), 16):
        images = [transform(Image.open(path).convert("RGB")) for path in paths[start : start + 16]]
        features.append(torch.nn.functional.normalize(model(torch.stack(images))))
if classes:
    clusters = AgglomerativeClustering(classes).fit_predict(torch.cat(features).numpy())
    pd.DataFrame({"path": paths, "cluster": clusters}).to_csv(out, index=False)
