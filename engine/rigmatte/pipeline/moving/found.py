"""A shot in which nothing is pointed at. Each frame keeps all that it would find as a still, and keys name it."""

from dataclasses import replace
from functools import cached_property, lru_cache

from rigmatte.core.evidence import Evidence
from rigmatte.core.frame import Frame
from rigmatte.core.segmentation import Subject
from rigmatte.detection.detect import detect
from rigmatte.pipeline.moving.planner import HELD_KEYS, MovingSubjects
from rigmatte.pipeline.open_job import OpenJob
from rigmatte.shots.key_frames import bracketing, probes, window
from rigmatte.shots.tracking import between, covers, falls_short, joined, linked, named_after


class FoundSubjects(MovingSubjects):
    def __init__(self, opened: OpenJob) -> None:
        super().__init__(opened)
        self._detected = lru_cache(HELD_KEYS)(self._detect)

    def shown(self, key: int) -> list[Subject]:
        return self._detected(key)

    def needed_keys(self) -> list[int]:
        return sorted({*super().needed_keys(), *probes(self.keys)})

    def independent_keys(self) -> list[int]:
        return self.needed_keys()

    def expected(self, number: int) -> list[Subject]:
        """Those that the keys on both sides show. One that only either shows may have entered or left."""
        keys = self._around(number)
        lasting = [{subject.name for subject in subjects} for subjects in keys.values()]
        return [subject for subject in between(keys, number) if all(subject.name in names for names in lasting)]

    def names(self, number: int) -> list[str]:
        if not self._has_several(number):
            return []
        return list(dict.fromkeys(name for names in self._links.values() for name in names))

    def subjects(self, number: int, frame: Frame, evidence: Evidence) -> list[Subject]:
        keys, model = self._around(number), self.opened.model
        if number in keys:
            return keys[number]
        found, expected = detect(frame, evidence, model).subjects, self.expected(number)
        if falls_short(found, expected):
            tracked = detect(frame, replace(evidence, expected=expected), model).subjects
            if falls_short(found, tracked) and covers(tracked, found):
                return tracked
        return named_after(between(keys, number), found, self.names(number))

    def _around(self, number: int) -> dict[int, list[Subject]]:
        """The named subjects of the keys that bracket a frame."""
        several = self._has_several(number)
        return {key: self._named(key, several) for key in bracketing(self.keys, number)}

    def _named(self, key: int, several: bool) -> list[Subject]:
        named: dict[str, Subject] = {}
        for index, subject in enumerate(self.shown(key)):
            name = self._links[key][index] if several else f"subject{index + 1}"
            named[name] = joined(named[name], subject) if name in named else replace(subject, name=name)
        return list(named.values())

    def _has_several(self, number: int) -> bool:
        """Whether the frame's names must come from all the keys of the shot. A second subject on one key has no other
        to be linked to, and is often a passing error."""
        return sum(len(self.shown(key)) > 1 for key in {*window(self.keys, number), *probes(self.keys)}) > 1

    @cached_property
    def _links(self) -> dict[int, list[str]]:
        """The names of each key's subjects."""

        def compute() -> dict[int, list[str]]:
            return linked({key: [replace(s, masks={}) for s in self.shown(key)] for key in self.keys})

        return self.opened.cache.remember("links", self._all_keys, compute)
