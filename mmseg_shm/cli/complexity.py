"""Compare the size, speed and memory of any configs' models."""

import argparse
import json

from mmseg_shm.cli.options import add_cfg_options, cfg_options, positive_int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("configs", nargs="+", metavar="CONFIG", help="config files, or names of shipped ones")
    parser.add_argument(
        "--size", nargs=2, type=positive_int, default=(544, 960), metavar=("HEIGHT", "WIDTH"), help="default: 544 960"
    )
    parser.add_argument("--batch-size", type=positive_int, default=2, help="of a training step (default: 2)")
    parser.add_argument("--repeats", type=positive_int, default=3, help="timed runs; the median is shown (default: 3)")
    parser.add_argument("--no-train", action="store_true", help="leave out the training step")
    parser.add_argument("--against-sum", action="store_true", help="compare the first with all the others together")
    parser.add_argument("--json", action="store_true", help="print the figures in base units")
    add_cfg_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmseg_shm.workflows.complexity import Workload, cost_table, measure_configs

    workload = Workload(args.size, args.batch_size, args.repeats, cfg_options(args))
    results = measure_configs(args.configs, workload, with_training=not args.no_train)
    print(json.dumps(results, indent=2) if args.json else cost_table(results, args.against_sum))
