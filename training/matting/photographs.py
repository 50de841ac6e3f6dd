"""Gather the photographs that texture the training scenes: `python -m training.matting.photographs ROOT OUT`.

ROOT is where Debian's lomiri-wallpapers-16.04, mate-backgrounds and plasma-workspace-wallpapers are installed or
unpacked. scikit-image's samples are left out, because the benchmark's scenes are textured with them.
"""

import sys
from pathlib import Path

import cv2
import sklearn.datasets

_LOMIRI = ["Aitzol_Berasategi", "Peter_Nerlich", "freespace", "Klootwijk", "Bolly", "Engelhardt", "Mudgal", "Mede"]
_PLASMA = ["Autumn", "BytheWater", "ColdRipple", "ColorfulCups", "EveningGlow", "FallenLeaf", "Grey", "Kite"]
_PLASMA += ["OneStandsOut", "Path", "summer_1am"]
_LONGEST = 1500
"""Pixels. Reducing a photograph also rids it of its own grain and JPEG blocks."""


def main(root: Path, out: Path) -> None:
    share = root / "usr/share"
    paths = [path for author in _LOMIRI for path in share.glob(f"backgrounds/*_{author}.jpg")]
    paths += [*share.glob("backgrounds/mate/nature/*.jpg"), share / "backgrounds/mate/abstract/Elephants.jpg"]
    paths += [share / "wallpapers" / name / "contents/images/2560x1600.jpg" for name in _PLASMA]
    paths += (Path(sklearn.datasets.__file__).parent / "images").glob("*.jpg")
    out.mkdir(parents=True, exist_ok=True)
    for index, path in enumerate(sorted(paths)):
        picture = cv2.imread(str(path))
        scale = min(_LONGEST / max(picture.shape), 1)
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(out / f"{index:02}.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, 85])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
