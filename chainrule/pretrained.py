"""A base trained on ImageNet, for the optional part of the transfer lab."""

from pathlib import Path
from typing import Any

import numpy as np

from chainrule import models
from chainrule.data.storage import DataError

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
IMAGENET_STD = np.array([0.229, 0.224, 0.225])

Weights = dict[str, np.ndarray]


def resnet18(path: str | Path | None = None, size: int = 224) -> Any:
    """A frozen Keras model from RGB images of any size, with pixels from 0 to 255, to 512 features.

    The weights are timm/resnet18.a1_in1k (Ross Wightman, Apache 2.0), from a local model.safetensors or a
    download of 47 MB. Images are resized to `size`; the network was trained at 224, and less is faster.
    """
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    file = Path(path).expanduser() if path else models.fetch(models.RESNET18) / models.WEIGHTS
    file = file / models.WEIGHTS if file.is_dir() else file
    if not file.is_file():
        raise DataError(f"{file.resolve()} is not a file. Check the path, or pass none to download.")
    try:
        return _base(load_file(file), size)
    except (SafetensorError, KeyError):
        url = models.RESNET18.url(models.WEIGHTS)
        raise DataError(f"{file} does not hold ResNet-18's weights. Fetch {url}.") from None


def _base(weights: Weights, size: int) -> Any:
    from chainrule.quiet import keras

    layers = keras.layers
    images = keras.Input((None, None, 3))
    x = layers.Resizing(size, size, interpolation="bicubic")(images)
    x = layers.Normalization(mean=255 * IMAGENET_MEAN, variance=(255 * IMAGENET_STD) ** 2)(x)
    x = layers.ReLU()(_conv_norm(x, weights, "conv1", "bn1", 2))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))  # after a ReLU, a zero changes no maximum
    for stage in range(1, 5):
        x = _residual_block(x, weights, f"layer{stage}.0", 1 if stage == 1 else 2)
        x = _residual_block(x, weights, f"layer{stage}.1", 1)
    model = keras.Model(images, layers.GlobalAveragePooling2D()(x), name="resnet18")
    model.trainable = False
    return model


def _residual_block(x: Any, weights: Weights, name: str, stride: int) -> Any:
    from chainrule.quiet import keras

    branch = keras.layers.ReLU()(_conv_norm(x, weights, f"{name}.conv1", f"{name}.bn1", stride))
    branch = _conv_norm(branch, weights, f"{name}.conv2", f"{name}.bn2", 1)
    if stride > 1:
        x = _conv_norm(x, weights, f"{name}.downsample.0", f"{name}.downsample.1", stride)
    return keras.layers.ReLU()(x + branch)


def _conv_norm(x: Any, weights: Weights, conv_name: str, norm_name: str, stride: int) -> Any:
    from chainrule.quiet import keras

    kernel = weights[f"{conv_name}.weight"].transpose(2, 3, 1, 0)  # PyTorch stores (F, C, KH, KW)
    conv = keras.layers.Conv2D(kernel.shape[3], len(kernel), stride, use_bias=False)
    norm = keras.layers.BatchNormalization(epsilon=1e-5)
    # At stride 2, Keras's "same" pads unevenly, and these weights expect equal sides.
    x = norm(conv(keras.layers.ZeroPadding2D(len(kernel) // 2)(x)))
    conv.set_weights([kernel])
    parts = ("weight", "bias", "running_mean", "running_var")
    norm.set_weights([weights[f"{norm_name}.{part}"] for part in parts])
    return x
