"""Pair a folder of plates with a folder of masks or trimaps."""

from collections import defaultdict
from pathlib import Path

from rigmatte.errors import InputError
from rigmatte.files.images import read_header
from rigmatte.files.naming import images_in


def pair_with_masks(plates: Path, masks: Path) -> list[tuple[Path, Path]]:
    """Each plate with the one mask that has its stem, or its whole name as COLMAP's masks do, in any letter case."""
    by_stem = defaultdict(list)
    for mask in images_in(masks):
        by_stem[mask.stem.casefold()].append(mask)
    pairs: dict[str, tuple[Path, Path]] = {}
    for plate in images_in(plates):
        stem = plate.stem.casefold()
        if stem in pairs:
            raise InputError(f"{pairs[stem][0]} and {plate} would share one matte. Keep one of them in the folder.")
        found = by_stem[stem] + by_stem[plate.name.casefold()]
        if len(found) != 1:
            listed = " and ".join(mask.name for mask in found) or "none"
            raise InputError(f"{plate} needs one image named like {plate.stem}.png in {masks}, which has {listed}.")
        sizes = ["{}x{}".format(*read_header(path).size) for path in (plate, found[0])]
        if sizes[0] != sizes[1]:
            raise InputError(f"{found[0]} is {sizes[1]} but its plate {plate} is {sizes[0]}. Save it at that size.")
        pairs[stem] = plate, found[0]
    if not pairs:
        raise InputError(f"{plates} holds no EXR, PNG, JPEG or TIFF plates. Check the path.")
    return list(pairs.values())
