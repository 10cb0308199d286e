import numpy as np
import pytest
from PIL import Image

from chainrule.data import DataError, photos


def test_the_embedded_photographs_and_class_names():
    assert {(photo.shape, photo.dtype.name) for photo in photos.samples().values()} == {
        ((224, 224, 3), "uint8")
    }
    names = photos.imagenet_classes()
    assert (len(names), names[0], names[281], names[999]) == (1000, "tench", "tabby", "toilet tissue")


@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGB", "JPG"), ("L", "jpg"), ("RGBA", "png"), ("CMYK", "jpeg")]
)
def test_a_photograph_taken_sideways_is_read_upright(tmp_path, mode, suffix):
    stored = np.zeros((300, 500), np.uint8)
    stored[:, :250] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # to show it, turn it clockwise
    Image.fromarray(stored).convert(mode).save(path := tmp_path / f"my photo.{suffix}", exif=exif)
    photo = photos.read(path)
    assert photo.shape == (224, 224, 3) and photo[:100].min() > 240 and photo[124:].max() < 15


def test_a_bad_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"dog\.heic does not exist"):
        photos.read(tmp_path / "dog.heic")
    (tmp_path / "dog.heic").write_bytes(b"not a picture")
    with pytest.raises(DataError, match="Save it as JPEG or PNG"):
        photos.read(tmp_path / "dog.heic")
