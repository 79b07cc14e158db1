"""Varies a few examples into many: mirrored, faster or slower, noisy, partly hidden, and following one another."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....device.skeleton import Floats, is_flat, mirrored
from ...episodes import Clip
from ...postures.featurizer import Featurizer
from ...postures.kernels import GAP_SECONDS
from ...postures.summaries import summarize
from .detector import histories
from .fitting import Samples, squared_distances

RATE = 15  # frames a second in a varied stream
LONGEST_TURN = 6.0  # seconds of one example at a time
BLEND = 0.3  # seconds from one example to the next
PACE = 0.42  # the logarithm of the greatest change of speed
NOISE = 0.02  # metres, at most
# How often a turn is so varied.
MIRRORED, NOISY, LEGLESS, ARMLESS, DRIVEN, FROM_IDLE = 0.25, 0.06, 0.14, 0.2, 0.1, 0.05
NO_GROUP = -1
_STRETCH = 1000  # frames of a varied stream that are made at a time
_SAMPLED = 0.5  # the share of its frames that are learned from, at most


class Example(NamedTuple):
    """A clip that belongs to a group, counted from 0, or to NO_GROUP."""

    group: int
    clip: Clip


class Augmenter:
    """The same examples always give the same samples. A `hasty` one varies whole examples only by mirroring."""

    def __init__(self, featurizer: Featurizer, examples: Sequence[Example], hasty: bool = False) -> None:
        self._featurizer, self._examples = featurizer, examples
        self._random, self._arm_random = np.random.default_rng(0), np.random.default_rng(1)
        vocabulary = featurizer.vocabulary
        self._legs = vocabulary.per_cut(group.measure.part == "legs" for group in vocabulary.groups)
        self._travel = vocabulary.per_cut(group.measure.of_whole_body for group in vocabulary.groups)
        self._arms = [
            vocabulary.per_cut(
                f"{side}_elbow" in g.measure.joints or f"{side}_wrist" in g.measure.joints for g in vocabulary.groups
            )
            for side in ("left", "right")
        ]
        self._idle = vocabulary.idle()
        self.groups = np.array([example.group for example in examples])
        self._wholes = [self._summarize(index, hasty) for index in range(len(examples))]
        self.summaries = np.array([own[0] for own, _ in self._wholes])
        self._one_sided = self._taught_apart(np.array([other[0] for _, other in self._wholes]))

    def wholes(self) -> Iterator[Samples]:
        """Summaries of each example: whole, begun late and ended early, on both sides, and under harder conditions."""
        for index, (own, other) in enumerate(self._wholes):
            inputs = np.array(own if self._one_sided[index] else own + other)
            yield Samples(inputs, np.full(len(inputs), self.groups[index]), np.full(len(inputs), index))

    def histories(self, count: int) -> Iterator[Samples]:
        """About `count` histories from streams in which the examples keep following one another."""
        order, turns = self._order(), 2 * self.groups.max() + 5  # so many give each group two
        lengths = [min(example.clip.times[-1], LONGEST_TURN) * RATE + 1 for example in self._examples]
        share = min(count / (turns * float(np.mean(lengths))), _SAMPLED)
        while count > 0 or turns > 0:
            samples, taken = self._stretch(order, share, min(_STRETCH, max(count / share, 100)))
            count, turns = count - len(samples.groups), turns - taken
            yield samples

    def _stretch(self, order: Iterator[int], share: float, least: float) -> tuple[Samples, int]:
        """A `share` of the histories of a stream of at least so many frames, and the number of turns in it."""
        times, joints, turns, frames, clock = [], [], [], 0, 0.0
        while frames < least:
            turn = self._varied(index := next(order))
            afresh = not joints or self._random.random() < FROM_IDLE
            afresh = afresh or is_flat(turn) != is_flat(joints[-1])
            if afresh:
                lead, clock = turn[:1].repeat(round(BLEND * RATE), axis=0), clock + 2 * GAP_SECONDS
            else:
                turn += np.nan_to_num(joints[-1][-1, 2] - turn[0, 2]) * [1, 0, 1]
                lead = np.linspace(joints[-1][-1], turn[0], round(BLEND * RATE) + 2)[1:-1]
            joints.append(np.concatenate([lead, turn]))
            times.append(clock + np.arange(1, len(joints[-1]) + 1) / RATE)
            turns.append((index, afresh, frames, frames + len(lead), frames + len(joints[-1])))
            frames, clock = frames + len(joints[-1]), times[-1][-1]
        stream, sources = np.concatenate(times), np.full(frames, -1)
        cumulative = self._featurizer(stream, np.concatenate(joints)).cumulative_relevances
        wanted = self._random.random(frames) < share
        for index, afresh, first, begun, last in turns:
            sources[begun:last] = index
            wanted[self._random.integers(begun, last)] |= not wanted[begun:last].any()
            if afresh and self._random.random() < 0.7:
                cumulative[first] += self._idle - np.nan_to_num(cumulative[first])
            if self._random.random() < LEGLESS:
                cumulative[first:last, self._legs] = np.nan
            if self._arm_random.random() < ARMLESS:
                self._hide_idler_arm(cumulative[first:last])
            if self._random.random() < DRIVEN or self._examples[index].clip.moving:
                cumulative[first:last, self._travel] = np.nan
        wanted &= sources >= 0
        return Samples(histories(stream, cumulative, wanted), self.groups[sources[wanted]], sources[wanted]), len(turns)

    def _hide_idler_arm(self, cumulative: Floats) -> None:
        activity = np.nansum(abs(cumulative - self._idle), axis=0)
        cumulative[:, min(self._arms, key=lambda arm: activity[arm].sum())] = np.nan

    def _summarize(self, index: int, hasty: bool) -> tuple[list[Floats], list[Floats]]:
        """Summaries of an example, and of its mirror image. The first of each is of the whole, unchanged."""
        clip, featurize = self._examples[index].clip, self._featurizer.cumulative_relevances
        times, cut = clip.times, len(clip.times) // 5
        sides = featurize(clip), featurize(clip._replace(joints=mirrored(clip.joints)))
        parts = [np.s_[:]] if hasty else np.s_[:, cut:, : len(times) - cut]
        own, other = ([summarize(times[part], side[part]) for part in parts] for side in sides)
        if not hasty:
            noisy = featurize(clip._replace(joints=self._noisy(clip.joints, NOISE)))
            hidden = np.where(self._legs | self._travel if index % 2 else self._legs, np.nan, sides[0])
            own += [summarize(times, noisy), summarize(times, hidden)]
        return own, other

    def _taught_apart(self, mirrors: Floats) -> NDArray[np.bool_]:
        """For each example, whether its group's mirror images mostly look like another group, as left does right."""
        apart = squared_distances(np.nan_to_num(mirrors), np.nan_to_num(self.summaries))
        same = self.groups[:, None] == self.groups
        twinned = np.where(same, np.inf, apart).min(axis=1) < 0.4 * np.where(same, apart, np.inf).min(axis=1)
        return same @ twinned.astype(float) > 0.5 * same.sum(axis=1)

    def _order(self) -> Iterator[int]:
        """Every group equally often, and within a group every example."""
        members = [self._random.permutation(np.flatnonzero(self.groups == group)) for group in np.unique(self.groups)]
        for lap in itertools.count(step=2):
            yield from self._random.permutation([own[n % len(own)] for own in members for n in (lap, lap + 1)]).tolist()

    def _varied(self, index: int) -> NDArray:
        times, joints, _ = self._examples[index].clip
        step = np.exp(self._random.uniform(-PACE, PACE)) / RATE
        start = self._random.uniform(0, max(times[-1] - LONGEST_TURN, 0))
        at = np.interp(np.arange(start, min(start + LONGEST_TURN, times[-1]) + 1e-6, step), times, range(len(times)))
        before, share = at.astype(int), (at % 1).astype(np.float32)[:, None, None]
        turn = joints[before] * (1 - share) + joints[np.minimum(before + 1, len(joints) - 1)] * share
        if self._random.random() < MIRRORED and not self._one_sided[index]:
            turn = mirrored(turn)
        return self._noisy(turn, self._random.uniform(0, 1.5 * NOISE)) if self._random.random() < NOISY else turn

    def _noisy(self, joints: NDArray, metres: float) -> NDArray:
        noise = np.float32(metres) * self._random.standard_normal(joints.shape, np.float32)
        if is_flat(joints):
            noise[..., 2] = 0
        return joints + noise
