# SPDX-License-Identifier: MIT
"""Plants faults in a live program, and compares the report with the truth."""

import argparse
import random
import shutil
import sys

import truth
from planted import BUILD, MS, Frame, Run, record
from setups import SETUPS

MIN_FOUND_PERCENT = 99
MIN_RIGHT_PERCENT = 95
MAX_INVENTED_PER_10000 = 1

ACTIONS = ("compute", "worker-computes", "read", "lock", "hog", "compile", "slow-first-draw",
           "upload", "read-back", "finish", "sleep", "idle")
NEED_NO_GL = {"compute", "worker-computes", "read", "lock", "hog", "sleep"}
CALM_START_FRAMES = 30
GAP_FRAMES = (8, 40)
FAULT_MS = (6, 70)
FREEZE_MS = (100, 300)
FREEZE_SHARE = 0.03
IDLE_MS = (300, 500)


def random_fault(action, rng):
    if action == "idle":
        return {"action": action, "amount": rng.randint(*IDLE_MS) * MS, "early": True}
    size_ms = rng.uniform(*(FREEZE_MS if rng.random() < FREEZE_SHARE else FAULT_MS))
    return {"action": action, "amount": int(size_ms * MS),
            "early": action in NEED_NO_GL and rng.random() < 0.5}


def random_plan(setup, frames, seed):
    """Frames of uneven cost, and each kind of fault in turn, in a random order."""
    rng = random.Random(f"{seed} {setup.name}")
    # Mesa's own Wayland swap does not wait for the stand-in GPU.
    actions = [action for action in ACTIONS + setup.extra_actions
               if not (setup.compositor and action == "finish")]
    plan, waiting = [], []
    next_fault = CALM_START_FRAMES
    for number in range(frames):
        fault = {}
        if number == next_fault and number < frames - GAP_FRAMES[0]:
            waiting = waiting or rng.sample(actions, len(actions))
            fault = random_fault(waiting.pop(), rng)
            next_fault += rng.randint(*GAP_FRAMES)
        plan.append(Frame(cpu_ns=rng.randint(1 * MS, 4 * MS), gpu_ns=rng.randint(1 * MS, 4 * MS),
                          **fault))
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
    parser.add_argument("--frames", type=int, default=1500, help="for each stack")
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
