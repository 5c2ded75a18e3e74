# SPDX-License-Identifier: MIT
"""Scores the reports of a frozen set against the truth that its runs logged."""

import argparse
import json
import os
import sys
from concurrent.futures import ProcessPoolExecutor

import frozen
import scoring
from cases import BOARD, BOARD_VERDICTS, CASES, HELD_OUT
from planted import ROOT, vivscope
from scoring import Score, found_percent, right_percent

MIN_FOUND_PERCENT = 99
MIN_RIGHT_PERCENT = 98
MAX_INVENTED_PER_10000 = 1


def names_in(group):
    """Each starts with its kind."""
    if group == "held-out":
        return list(HELD_OUT)
    return list(CASES) + [f"{BOARD}.{name}" for name in BOARD_VERDICTS]


def score_run(case, run):
    misses = case.misses(run)
    report = run.report(*case.options)
    return (scoring.score(misses, case.surfaces(report))
            + scoring.score_verdict(report, misses, case.verdict))


def score_case(group, name):
    if name in CASES:
        run = frozen.load(CASES[name].setup, group, name)
        recording, score = run.recording, score_run(CASES[name], run)
    else:
        job = name.removeprefix(f"{BOARD}.")
        recording = ROOT / "fixtures" / BOARD / f"{job}.vpdx"
        report = json.loads(vivscope("report", recording, "--json"))
        score = scoring.score_verdict(report, [], BOARD_VERDICTS[job])
    score.errors = [f"{os.path.relpath(recording)}: {error}" for error in score.errors]
    return score


def score_cases(group, names):
    with ProcessPoolExecutor() as pool:
        return dict(zip(names, pool.map(score_case, [group] * len(names), names)))


def shortfalls(score):
    """Each target holds by vblanks and by stalls, so that long freezes hide nothing."""
    for unit, matrix in (("missed vblanks", score.vblanks), ("stalls", score.stalls)):
        if found_percent(matrix) < MIN_FOUND_PERCENT:
            yield f"{found_percent(matrix):.2f}% of {unit} found, not {MIN_FOUND_PERCENT}%"
        if right_percent(matrix) < MIN_RIGHT_PERCENT:
            yield f"{right_percent(matrix):.2f}% of {unit} with the right cause, not {MIN_RIGHT_PERCENT}%"
    if score.counts["invented"] * 10_000 >= MAX_INVENTED_PER_10000 * max(score.counts["frames"], 1):
        yield (f"{score.counts['invented']} invented stalls in {score.counts['frames']} frames, "
               f"not under {MAX_INVENTED_PER_10000} in 10,000")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |")


def print_header(*cells):
    print()
    print_row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def print_scores(scores):
    print_header("Kind", "Frames", "Stalls", "Found", "Right cause", "Missed vblanks", "Found",
                 "Right cause", "Invented stalls", "Surplus vblanks", "Right verdicts")
    for name, score in scores.items():
        shares = [cell for matrix in (score.stalls, score.vblanks) for cell in (
            round(sum(matrix.values())),
            *(f"{share(matrix):.1f}%" if matrix else "" for share in (found_percent, right_percent)))]
        print_row(name, score.counts["frames"], *shares, score.counts["invented"],
                  score.counts["surplus"],
                  f"{score.counts['right_verdicts']} of {score.counts['verdicts']}")


def print_matrix(matrix):
    truths = sorted({cause for cause, _ in matrix if cause})
    reported = sorted({cause for _, cause in matrix}, key=lambda cause: (cause not in truths, cause))
    print_header("Stalls: truth \\ report", *reported)
    for cause in truths + [None]:
        print_row(cause or "not logged", *(round(matrix[cause, column]) or "" for column in reported))


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only cases whose names hold one of these")
    parser.add_argument("--held-out", dest="group", action="store_const", const="held-out",
                        default="tuning", help="the set that is published, and never tuned on")
    parser.add_argument("--cases", action="store_true", help="a row for each case, not each kind")
    parser.add_argument("--matrix", action="store_true", help="which cause is taken for which")
    parser.add_argument("--errors", action="store_true", help="list every disagreement")
    parser.add_argument("--truth", action="store_true", help="only list what really was missed")
    options = parser.parse_args()
    names = names_in(options.group)
    options.names = [name for name in names
                     if not options.words or any(word in name for word in options.words)]
    if not options.names:
        parser.error(f"the cases are {', '.join(names)}")
    return options


def main():
    options = parse_options()
    if options.truth:
        for case in (CASES[name] for name in options.names if name in CASES):
            for miss in case.misses(frozen.load(case.setup, options.group, case.name)):
                print(f"{case.name}: frame {miss.frame}: {miss}")
        return 0

    scores = score_cases(options.group, options.names)
    total = sum(scores.values(), Score())
    rows = {}
    for name, score in scores.items():
        row = name if options.cases else name.partition(".")[0]
        rows[row] = rows.get(row, Score()) + score
    if options.errors:
        print(*total.errors, sep="\n")
    print_scores({**rows, "all": total})
    if options.matrix:
        print_matrix(total.stalls)
    missed_targets = list(shortfalls(total))
    print("\nTargets: " + (f"NOT MET: {'; '.join(missed_targets)}" if missed_targets else "met"))
    return bool(missed_targets)


if __name__ == "__main__":
    sys.exit(main())
