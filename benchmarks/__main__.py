"""Error, time and peak memory of rigmatte on the benchmark's scenes, beside its peers'."""

import json
import math
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import checked, mean_ratio, parser, print_header, print_row, solved, timed

COLUMNS = ("rmse", "sad", "iou", "worst_iou", "seconds", "gigabytes")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--methods", nargs="+", default=["auto", "kim2016"], metavar="METHOD")
    arguments.add_argument("--rerun", nargs="*", default=["grabcut"], metavar="PEER", help="peers to time here")
    options = checked(arguments)
    recorded = json.loads((options.bench / "baselines.json").read_text())
    results = {}
    print_header("scene", "tool", "RMSE", "SAD", "IoU", "worst IoU", "seconds", "peak GB")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.scenes:
            scene, out = options.bench / "scenes" / name, (options.keep or Path(scratch)) / name
            peers = {peer: figures for peer, figures in recorded[name].items() if peer != "oracle" or name == "stills"}
            for peer in peers.keys() & options.rerun:
                command = [
                    sys.executable,
                    "-B",
                    options.bench / "peers.py",
                    peer,
                    scene,
                    out / peer,
                    peers[peer]["band"],
                ]
                peers[peer] |= timed(command) or {}  # GrabCut is random, so errors stay the recorded ones
            results[name] = {
                method: solved(options.bench, scene, out / method, method) for method in options.methods
            } | peers
            for tool, figures in results[name].items():
                print_row(name, tool, *(figures.get(column, "") for column in COLUMNS))

    rigs = [row for row in results.values() if "grabcut" in row]
    if rigs:
        print_header("tool", "RMSE over grabcut's", "SAD over sam's", "worst IoU")
        for tool in (*options.methods, "sam"):
            ratios = (
                mean_ratio((row[tool].get(figure, math.inf) for row in rigs), (row[peer][figure] for row in rigs))
                for figure, peer in (("rmse", "grabcut"), ("sad", "sam"))
            )
            print_row(tool, *ratios, min(row[tool]["worst_iou"] for row in rigs))


main()
