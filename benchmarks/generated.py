"""`auto` on random scenes from the demo's generator, which cover more kinds of rig than the benchmark's do."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import checked, parser, print_header, print_row, solved
from rigmatte.demo.files import write_scene
from rigmatte.demo.render import render
from rigmatte.demo.scene import Recipe, build_scene
from rigmatte.demo.subjects import SUBJECTS
from rigmatte.files.results import write_linear


def random_recipe(seed: int) -> Recipe:
    random = np.random.default_rng(seed)
    scale = float(random.choice([0.45, 0.7, 1, 1, 1.4]))
    return Recipe(
        seed=seed,
        subject=list(SUBJECTS)[seed % len(SUBJECTS)],
        floor=("textured", "textured", "plain", "plain", "none")[random.integers(5)],
        views=int(random.integers(4, 11)),
        arc_degrees=float(random.choice([360, 360, 200, 120])),
        size=(960, 540),
        scale=scale,
        offset=tuple(random.normal(0, 0.1 / scale, 2)),
        distortion=float(random.choice([0, -0.15])),
        exposure_spread=float(random.choice([0.05, 0.2])),
    )


def write_with_truth(recipe: Recipe, folder: Path) -> None:
    """A generated scene, with the `truth/` folder that the scorer reads."""
    write_scene(recipe, folder)
    scene = build_scene(recipe)
    for view, plate in enumerate(sorted((folder / "plates").iterdir())):
        write_linear(folder / "truth" / plate.name, render(scene, view).truth)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--first", type=int, default=1000, help="the first scene's seed")
    arguments.add_argument("--count", type=int, default=16)
    options = checked(arguments)
    print_header("seed", "subject", "size", "floor", "views", "arc", "IoU", "worst IoU", "seconds")
    ious = []
    for seed in range(options.first, options.first + options.count):
        with tempfile.TemporaryDirectory() as scratch:
            recipe, folder = random_recipe(seed), (options.keep or Path(scratch)) / str(seed)
            write_with_truth(recipe, folder)
            figures = solved(options.bench, folder, folder / "mattes")
        described = (recipe.subject, recipe.scale, recipe.floor, recipe.views, recipe.arc_degrees)
        print_row(seed, *described, figures["iou"], figures["worst_iou"], figures.get("seconds", "failed"))
        ious.append(figures["iou"])
    print(f"\nMean IoU {np.mean(ious):.3f}, lowest {min(ious):.3f}")


if __name__ == "__main__":
    main()
