from dataclasses import replace

import numpy as np
import pytest

from rigmatte import InputError
from rigmatte.demo.scene import Recipe, build_scene
from rigmatte.stages.floor import Floor, find_floor
from rigmatte.stages.ground import Witness, floor_behind
from rigmatte.stages.hull import Hull
from rigmatte.stages.region import shared_region, spread_out
from rigmatte.stages.view import View
from rigmatte.stages.voxels import Grid, Volume
from tests.helpers import iou, looking_at, rendered, ring, shoot

NO_POINTS = np.zeros((0, 3))
SET = Recipe(seed=2, subject="ornament", size=(320, 200), exposure_spread=0.2)


def blank(cameras):
    return [View(camera, np.zeros((camera.height, camera.width, 3), np.float32)) for camera in cameras]


def ball_mask(camera, radius=0.7):
    """The pixels whose rays pass within `radius` of the origin."""
    return np.linalg.norm(np.cross(camera.rays(camera.pixel_centres()), camera.position), axis=2) < radius


def hull_of(cameras):
    return Hull.of(Grid.around(np.zeros((1, 3)), np.eye(3), 1.1, 300_000), blank(cameras), cameras, None)


def test_a_balls_silhouette_matches_the_closed_form():
    grid = Grid.around(np.zeros((1, 3)), np.eye(3), 1, 500_000)
    ball = Volume(grid, (np.linalg.norm(grid.centres(), axis=1) < 0.7).reshape(grid.shape))
    camera = looking_at(np.array([3.0, 2, 1]))
    assert iou(ball.silhouette(camera), ball_mask(camera)) > 0.93


def test_the_other_views_refute_a_blob_that_only_one_believes_in():
    cameras = ring(5)
    masks = [ball_mask(camera) for camera in cameras]
    masks[0][8:18, 95:105] = True
    _, _, allowed = hull_of(cameras).vote(
        [np.where(mask, 0.9, -0.9).astype(np.float32) for mask in masks], np.zeros((1, 3))
    )
    assert allowed[0][13, 100] < -2 < 1 < allowed[0][75, 100]


def test_space_outside_a_frame_is_unknown_there_and_not_empty():
    cameras = ring(5)
    cameras[0] = cameras[0].cropped((0, 75, 200, 150))
    beliefs = [np.where(ball_mask(camera), 0.9, -0.9).astype(np.float32) for camera in cameras]
    volume, _, _ = hull_of(cameras).vote(beliefs, np.zeros((1, 3)))
    assert volume.points()[:, 2].max() > 0.65


def test_a_view_that_misses_half_is_blind_but_one_that_sees_through_a_hole_is_not():
    cameras = ring(7)
    hull, masks = hull_of(cameras), [ball_mask(camera) for camera in cameras]
    masks[2][60:90, 85:115] = False
    assert not any(hull.cores(masks)[1])
    masks[4][75:] = False
    assert hull.cores(masks)[1] == [view == 4 for view in range(7)]


def test_the_shared_region_of_a_ring_is_its_middle():
    region = shared_region(blank(ring(6)))
    assert region.holds(np.array([[0, 0, 0], [0, 0, 3], [6, 0, 0.0]])).tolist() == [True, False, False]


@pytest.mark.parametrize(
    "cameras",
    [
        [looking_at(camera.position, 2 * camera.position) for camera in ring(6)],
        [looking_at(np.array([3.0, 0, 0]), (0, y, 0)) for y in range(3)],
        ring(1),
    ],
    ids=["facing outwards", "one tripod", "one camera"],
)
def test_cameras_that_share_no_volume_are_refused(cameras):
    with pytest.raises(InputError, match="share no volume"):
        shared_region(blank(cameras))


def test_a_spread_of_a_dense_ring_goes_all_round():
    assert spread_out(ring(16), 4) == [0, 4, 8, 12]


def test_the_floor_is_found_from_the_pictures_and_wrong_points_do_not_move_it():
    plates, cameras, truths = rendered(SET)
    views = [View(*view) for view in zip(cameras, plates, strict=True)]
    false_plane = np.column_stack([np.random.default_rng(0).uniform(-1, 1, (500, 2)), np.full(500, 0.3)])
    for points in (NO_POINTS, false_plane):
        floor = find_floor(views, points, [truth > 0 for truth in truths])
        assert floor.normal[2] > np.cos(np.radians(1)) and abs(floor.height(np.zeros(3))) < 0.01


def test_no_floor_is_invented():
    plates, cameras, truths = rendered(replace(SET, floor="none"))
    views = [View(*view) for view in zip(cameras, plates, strict=True)]
    assert find_floor(views, NO_POINTS, [truth > 0 for truth in truths]) is None


def test_other_views_show_the_floor_behind_the_subject():
    plates, cameras, truths = rendered(SET)
    empty = shoot(build_scene(replace(SET, subject=None)))[0][0]
    witnesses = [
        Witness(camera, plate, truth > 0, 2) for camera, plate, truth in zip(cameras, plates, truths, strict=True)
    ]
    behind = floor_behind(
        View(cameras[0], plates[0]), truths[0] > 0, Floor(np.zeros(3), np.array([0, 0, 1.0])), witnesses[1:]
    )
    shown = (truths[0] == 1) & ~np.isnan(behind[..., 0])
    assert shown.sum() > 0.3 * (truths[0] == 1).sum()
    assert np.corrcoef(behind[shown][:, 1], empty[shown][:, 1])[0, 1] > 0.6
