# SPDX-License-Identifier: MIT
"""How a report's JSON compares with what really happened."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field

NOT_FOUND = "not found"
QUEUE_FRAMES = 3  # no stand-in queues more


@dataclass(frozen=True, order=True)
class Cause:
    name: str
    culprit: str = ""  # another thread or process, which the report must name

    def __str__(self):
        return f"{self.name} ({self.culprit})" if self.culprit else self.name


@dataclass(frozen=True)
class Miss:
    frame: int  # the frame before which the display repeated
    vblanks: int
    causes: tuple = ()  # each is right, the likeliest first; none if the logs do not tell
    first_frame: int = None  # the earliest with a part in it
    leeway: int = 0  # vblanks more that may be counted, where none was due at an exact time
    why: str = ""
    noticed_within: int = 1  # frames, until the program that draws feels it
    parts: tuple = ()  # lesser causes, each with the vblanks that may be laid to it
    share: float = 1  # of a stall

    def __str__(self):
        count = f"{self.vblanks} to {self.vblanks + self.leeway}" if self.leeway else self.vblanks
        causes = " or ".join(map(str, self.causes)) or "any cause"
        return f"{count} missed, {causes}" + (f" [{self.why}]" if self.why else "")


@dataclass(frozen=True)
class Verdict:
    """Each is a regular expression."""

    cause: str
    process: str = ".*"
    words: str = ""
    never: str = "(?!)"  # anywhere in the report

    def fits(self, report):
        verdict = report["verdict"]
        return bool(re.fullmatch(self.cause, verdict["cause"])
                    and re.fullmatch(self.process, verdict["process"] or "")
                    and re.search(self.words, verdict["text"])
                    and not re.search(self.never, json.dumps(report)))


@dataclass
class Score:
    """`vblanks` and `stalls` count by (truth, report). A stall's shares add up to 1."""

    counts: Counter = field(default_factory=Counter)
    vblanks: Counter = field(default_factory=Counter)
    stalls: Counter = field(default_factory=Counter)
    errors: list = field(default_factory=list)

    def __add__(self, other):
        return Score(self.counts + other.counts, self.vblanks + other.vblanks,
                     self.stalls + other.stalls, self.errors + other.errors)

    def add(self, miss, vblanks, reported):
        key = (miss.causes[0].name if miss.causes else None, reported)
        self.vblanks[key] += vblanks
        self.stalls[key] += miss.share * vblanks / miss.vblanks


def percent(part, whole):
    return 100 * part / whole if whole else 100


def found_percent(matrix):
    return percent(sum(count for (_, given), count in matrix.items() if given != NOT_FOUND),
                   sum(matrix.values()))


def right_percent(matrix):
    """Of the misses whose cause is known. One that was not found is not right."""
    return percent(sum(count for (true, given), count in matrix.items() if true == given),
                   sum(count for (true, _), count in matrix.items() if true))


@dataclass(eq=False)
class Claim:
    """Missed vblanks that the report counts, in a stall or a slow phase."""

    entry: dict
    first_frame: int
    last_frame: int
    left: int
    most_a_frame: int
    is_phase: bool = False

    @property
    def cause(self):
        return self.entry["cause"]

    def fits(self, cause):
        said = json.dumps([self.entry.get(key) for key in ("evidence", "thread")])
        return cause.name == self.cause and cause.culprit in said

    def is_right(self, miss):
        return any(map(self.fits, miss.causes)) or any(
            self.fits(cause) and self.most_a_frame <= vblanks for cause, vblanks in miss.parts)

    def is_near(self, miss):
        """A stall names the frame at fault, which may lie back in the queue."""
        first_frame = miss.frame if miss.first_frame is None else miss.first_frame
        return (min(first_frame, miss.frame - QUEUE_FRAMES) <= self.last_frame
                and self.first_frame <= miss.frame + miss.noticed_within)

    def __str__(self):
        where = (f"a phase of frames {self.first_frame} to {self.last_frame}" if self.is_phase
                 else f"frame {self.first_frame}, {self.entry['missed']} missed")
        return f"{where}, {self.cause}: {self.entry['evidence']}"


def claims_of(surface):
    stalls = [Claim(stall, stall["frame"], stall["frame"], stall["missed"] or 0, stall["missed"] or 0)
              for stall in surface["stalls"]]
    phases = [Claim(phase, phase["first_frame"], phase["last_frame"], phase["missed_vblanks"],
                    max(1, (phase["divisor"] or 0) - 1), is_phase=True)
              for phase in surface["phases"] if phase["missed_vblanks"]]
    return stalls + phases


# The surest pairs come first, so that in a burst no miss takes its neighbour's stall.
PAIRINGS = (
    lambda claim, miss: claim.is_phase and claim.first_frame <= miss.frame <= claim.last_frame,
    lambda claim, miss: claim.first_frame == miss.frame,
    lambda claim, miss: claim.is_right(miss),
    lambda claim, miss: True,
)


def pair(misses, claims):
    """For each miss, the vblanks that each claim counts of it."""
    pairs = [Counter({claim: 0 for claim in claims if claim.is_near(miss)}) for miss in misses]

    def move(paired, claim, count):
        claim.left -= count
        paired[claim] += count

    def find_one_more(paired, tried):
        """Takes a vblank from a neighbour, if that can find another in its turn."""
        for claim in paired:
            if claim in tried or paired[claim] == claim.most_a_frame:
                continue
            tried.add(claim)
            for other in (other for other in pairs if other is not paired and other[claim]):
                if not claim.left and find_one_more(other, tried):
                    move(other, claim, -1)
            if claim.left:
                move(paired, claim, 1)
                return True
        return False

    for with_leeway in (False, True):
        wanted = [miss.vblanks + with_leeway * miss.leeway for miss in misses]
        for belongs in PAIRINGS:
            for miss, paired, vblanks in zip(misses, pairs, wanted):
                for claim in (claim for claim in paired if belongs(claim, miss)):
                    move(paired, claim, min(vblanks - paired.total(), claim.left,
                                            claim.most_a_frame - paired[claim]))
        for miss, paired in zip(misses, pairs):
            while paired.total() < miss.vblanks and find_one_more(paired, set()):
                continue
    return [+paired for paired in pairs]


def score_miss(result, miss, paired):
    left = miss.vblanks
    for claim, count in paired.items():
        count = min(count, left)
        left -= count
        if not count:
            continue
        if claim.is_right(miss):
            result.add(miss, count, miss.causes[0].name)
        elif miss.causes:
            is_unnamed = claim.cause == miss.causes[0].name
            result.add(miss, count, "wrong thread" if is_unnamed else claim.cause)
            result.errors.append(f"frame {miss.frame}: WRONG CAUSE. Truth: {miss}. Report: {claim}")
        else:
            result.add(miss, count, claim.cause)
    if left:
        result.add(miss, left, NOT_FOUND)
        result.errors.append(f"frame {miss.frame}: NOT FOUND. Truth: {miss}. "
                             f"Report: {miss.vblanks - left} missed")


def score(misses, surfaces):
    """`surfaces` followed each other on one display, so their frames count on."""
    result = Score()
    claims = []
    for surface in surfaces:
        for claim in claims_of(surface):
            claim.first_frame += result.counts["frames"]
            claim.last_frame += result.counts["frames"]
            claims.append(claim)
        result.counts["frames"] += surface["frames"]
    pairs = pair(misses, claims)
    paired_claims = set().union(*pairs)
    for miss, paired in zip(misses, pairs):
        score_miss(result, miss, paired)
    for claim in claims:
        is_uncounted = not claim.most_a_frame and any(map(claim.is_near, misses))
        is_mostly_false = claim.is_phase and 2 * claim.left > claim.entry["missed_vblanks"]
        if is_mostly_false or claim not in paired_claims and not is_uncounted:
            result.counts["invented"] += 1
            result.errors.append(f"frame {claim.first_frame}: INVENTED. Report: {claim}")
        elif claim.left:
            result.counts["surplus"] += claim.left
            result.errors.append(f"frame {claim.first_frame}: {claim.left} TOO MANY. Report: {claim}")
    return result


def any_true_cause(misses):
    """A run that missed a vblank is not healthy, and one that missed none is."""
    names = {cause.name for miss in misses for cause in miss.causes}
    if any(not miss.causes for miss in misses):
        names |= {"preempted", "unknown"}
    if not any(miss.vblanks for miss in misses):
        names.add("none")
    return Verdict("|".join(sorted(names)))


def score_verdict(report, misses, expected=None):
    """A run that was to be healthy may have been disturbed, and a verdict may say that."""
    verdict = report["verdict"]
    if not expected or ("none" in expected.cause and not re.fullmatch(expected.cause, verdict["cause"])):
        expected = any_true_cause(misses)
    if expected.fits(report):
        return Score(Counter(verdicts=1, right_verdicts=1))
    return Score(Counter(verdicts=1),
                 errors=[f"WRONG VERDICT. Truth: {expected}. Report: {verdict['cause']}, "
                         f"{verdict['process']}: {verdict['text']}"])
