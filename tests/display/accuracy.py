# SPDX-License-Identifier: MIT
"""Plants faults in a live program, and compares the report with the truth."""

import argparse
import random
import shutil
import sys

import truth
from planted import BUILD, FULL_CLOCK_KHZ, MS, Frame, Run, record
from setups import SETUPS

MIN_FOUND_PERCENT = 99
MIN_RIGHT_PERCENT = 95
MAX_INVENTED_PER_10000 = 1

ACTIONS = ("compute", "worker-computes", "read", "lock", "hog", "compile", "slow-link",
           "upload", "read-back", "finish", "sleep", "idle")
NEED_NO_GL = {"compute", "worker-computes", "read", "lock", "hog", "sleep"}
CALM_START_FRAMES = 30
GAP_FRAMES = (8, 40)
WORK_MS = (1, 4)
FITTING_MS = (6, 10)
LOW_CLOCK_KHZ = 396000
FAULT_MS = (6, 70)
FREEZE_MS = (100, 300)
FREEZE_SHARE = 0.03
IDLE_MS = (300, 500)
EXTRA_VSYNCS = (1, 4)
# With a frame's usual work, CPU and GPU each still fit the period.
SERIALISED_MS = (8, 10)


def calm_frame(rng, slowdown=1.0, **fault):
    return Frame(cpu_ns=int(rng.randint(*WORK_MS) * MS * slowdown),
                 gpu_ns=rng.randint(*WORK_MS) * MS, **fault)


def low_clock_episode(rng):
    """The governor slows a light load, and then comes a frame that would have fitted."""
    slowdown = FULL_CLOCK_KHZ / LOW_CLOCK_KHZ
    heavy_ns = int(rng.uniform(*FITTING_MS) * MS * slowdown)
    return [calm_frame(rng, slowdown, action="cpu-clock", amount=LOW_CLOCK_KHZ),
            *(calm_frame(rng, slowdown) for _ in range(GAP_FRAMES[0])),
            calm_frame(rng, slowdown, action="compute-at-low-clock", amount=heavy_ns),
            calm_frame(rng, action="cpu-clock", amount=FULL_CLOCK_KHZ)]


def random_fault(action, rng):
    if action == "cpu-clock":
        return low_clock_episode(rng)
    if action == "serialised":
        return [calm_frame(rng, action=action, amount=int(rng.uniform(*SERIALISED_MS) * MS))]
    if action == "vsyncs":
        return [calm_frame(rng, action=action, amount=rng.randint(*EXTRA_VSYNCS))]
    if action == "idle":
        return [calm_frame(rng, action=action, amount=rng.randint(*IDLE_MS) * MS, early=True)]
    size_ms = rng.uniform(*(FREEZE_MS if rng.random() < FREEZE_SHARE else FAULT_MS))
    return [calm_frame(rng, action=action, amount=int(size_ms * MS),
                       early=action in NEED_NO_GL and rng.random() < 0.5)]


def random_plan(setup, frames, seed):
    """Frames of uneven cost, and each kind of fault in turn, in a random order."""
    rng = random.Random(f"{seed} {setup.name}")
    # Mesa's own Wayland swap does not wait for the stand-in GPU.
    actions = [action for action in ACTIONS + setup.extra_actions
               if not (setup.compositor and action == "finish")]
    plan = [calm_frame(rng) for _ in range(CALM_START_FRAMES)]
    waiting = []
    while len(plan) < frames:
        waiting = waiting or rng.sample(actions, len(actions))
        plan += random_fault(waiting.pop(), rng)
        plan += [calm_frame(rng) for _ in range(rng.randint(*GAP_FRAMES))]
    return plan


def score_run(run):
    return truth.score(truth.misses_of(run), run.report()["surfaces"][0])


def percent(part, whole):
    return 100 * part / whole if whole else 100


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def print_score(name, score):
    print_row(name, score.frames, score.missed, f"{percent(score.found, score.missed):.1f}%",
              f"{percent(score.right, score.missed):.1f}%", score.invented_stalls,
              score.surplus_vblanks)


def print_matrix(matrix):
    truths = sorted({cause for cause, _ in +matrix})
    reported = sorted({cause for _, cause in +matrix},
                      key=lambda cause: (cause not in truths, cause))
    print_header("Truth \\ reported", *reported)
    for cause in truths:
        print_row(cause, *(matrix[cause, column] or "" for column in reported))


def meets_targets(score):
    return (percent(score.found, score.missed) >= MIN_FOUND_PERCENT
            and percent(score.right, score.missed) >= MIN_RIGHT_PERCENT
            and score.invented_stalls * 10_000 < MAX_INVENTED_PER_10000 * score.frames)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only stacks whose names hold one of these")
    parser.add_argument("--frames", type=int, default=1500, help="at least, for each stack")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--folder", default="accuracy", help="for the runs, under the build folder")
    parser.add_argument("--rescore", action="store_true",
                        help="analyse the last runs again; give the same --frames and --seed")
    parser.add_argument("--errors", action="store_true", help="list every disagreement")
    options = parser.parse_args()
    options.setups = [setup for setup in SETUPS
                      if not options.words or any(word in setup.name for word in options.words)]
    if not options.setups:
        parser.error(f"the stacks are {', '.join(setup.name for setup in SETUPS)}")
    return options


def main():
    options = parse_options()
    total = truth.Score()
    print_header("Stack", "Frames", "Missed vblanks", "Found", "Right cause", "Invented stalls",
                 "Surplus vblanks")
    for setup in options.setups:
        plan = random_plan(setup, options.frames, options.seed)
        folder = BUILD / options.folder / setup.name
        if not options.rescore:
            shutil.rmtree(folder, ignore_errors=True)
            record(setup, plan, folder)
        score = score_run(Run(setup, plan, folder))
        score.errors = [f"{setup.name}: {error}" for error in score.errors]
        print_score(setup.name, score)
        total += score
    print_score("all", total)
    print_matrix(total.matrix)
    if options.errors:
        print("", *total.errors, sep="\n")
    print(f"\nTargets: {MIN_FOUND_PERCENT}% found, {MIN_RIGHT_PERCENT}% with the right cause, under "
          f"{MAX_INVENTED_PER_10000} invented stall in 10,000 frames: "
          + ("met" if meets_targets(total) else "NOT MET"))
    return 0 if meets_targets(total) else 1


if __name__ == "__main__":
    sys.exit(main())
