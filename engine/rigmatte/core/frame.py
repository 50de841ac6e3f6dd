"""The plates of one instant."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from rigmatte.arrays import Bytes, Floats
from rigmatte.core.camera import Camera
from rigmatte.core.exposure import displayed, normalised, white_level
from rigmatte.core.regions import cut_out, key_of_region, whole_view
from rigmatte.core.rig import Rig

OVERVIEW_PIXELS = 170_000
"""The size at which whole plates are searched and compared."""
_HELD_PIXELS = 26_000_000
"""How many pixels of full-size plates a frame keeps, at 12 bytes each. Others last only while a caller holds them."""
_HELD_RESULTS = 64
"""How many derived results, such as embeddings, a frame keeps."""

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Overview:
    """A whole plate, reduced: its `camera`, its normalised `image` (height, width, 3), and its `white` level."""

    camera: Camera
    image: Floats
    white: float

    @property
    def blank(self) -> bool:
        """Whether the plate is one colour, as from a lens cap or a dropped frame."""
        return bool(np.ptp(self.image[::3, ::3], axis=(0, 1)).max() < 1e-4)


class Frame:
    """Plates by view name, which `read` gives as linear float32 (height, width, 3) on first use. Thread-safe."""

    def __init__(self, rig: Rig, read: Callable[[str], Floats]) -> None:
        self.rig, self._read = rig, read
        self._plates: WeakValueDictionary[str, Floats] = WeakValueDictionary()
        self._held: list[Floats] = []
        self._overviews: dict[str, Overview] = {}
        self._locks: dict[str, Lock] = defaultdict(Lock)
        self._derived: dict[Hashable, Any] = {}
        self._derived_lock = Lock()

    @property
    def at_once(self) -> int:
        """How many views may be worked on at their full size together."""
        return max(_HELD_PIXELS // max(camera.width * camera.height for camera in self.rig.values()), 1)

    def plate(self, view: str) -> Floats:
        """A view's linear plate at full size. Callers must not change it."""
        with self._locks[view]:
            if (plate := self._plates.get(view)) is not None:
                return plate
            plate = self._plates[view] = self._read(view)
            if view not in self._overviews:
                camera, white = whole_view(self.rig[view], OVERVIEW_PIXELS), white_level([plate])
                self._overviews[view] = Overview(
                    camera, normalised(cut_out(plate, self.rig[view], camera), white), white
                )
            if sum(other.size for other in (*self._held, plate)) <= 3 * _HELD_PIXELS:
                self._held.append(plate)
            return plate

    def overview(self, view: str) -> Overview:
        if view not in self._overviews:
            self.plate(view)
        return self._overviews[view]

    def image(self, view: str, region: Camera) -> Floats:
        """The normalised pixels of a region of interest. The plate is cropped before it is resampled."""
        if key_of_region(region) == key_of_region(self.overview(view).camera):
            return self.overview(view).image
        return normalised(cut_out(self.plate(view), self.rig[view], region), self.overview(view).white)

    def picture(self, view: str, region: Camera) -> Bytes:
        """The same as 8-bit sRGB, which is what a model is shown."""
        return displayed(self.image(view, region))

    def remember(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """What `compute` gives, or gave for this key not long ago. A second solve of a frame thus repeats little."""
        with self._derived_lock:
            known = [self._derived.pop(key)] if key in self._derived else []
        value = known[0] if known else compute()
        with self._derived_lock:
            self._derived[key] = value
            if len(self._derived) > _HELD_RESULTS:
                del self._derived[next(iter(self._derived))]
        return value
