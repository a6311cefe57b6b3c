import { expect, it } from 'vitest';
import { effort } from '../testing/effort.ts';
import { beganAt } from './faults.ts';
import { END, inventStory } from './testing/stories.ts';
import { watch } from './testing/watch.ts';
import { reviewUpgrades } from './upgrades.ts';

const HISTORIES = Number(process.env.HISTORIES ?? effort(100, 500));

/** What each way of blaming makes of one story. */
function verdictsOn(story) {
  const { epochs, faults } = watch(story);
  const upgrades = reviewUpgrades({ epochs, faults }, END).upgrades.map(({ upgrade }) => upgrade);
  const blamed = {
    evidence: upgrades.find(({ verdict }) => verdict === 'regressed'),
    latest: faults[0] && upgrades.find(({ startedAt }) => Date.parse(startedAt) <= beganAt(faults[0])),
  };
  const isGuilty = ({ changes }) =>
    changes.some(({ component, to }) => component === story.guilty?.part && to === story.guilty.to);
  const mark = (upgrade) => upgrade && (isGuilty(upgrade) ? 'right' : 'wrong');
  return { singledOut: story.singledOut, evidence: mark(blamed.evidence), latest: mark(blamed.latest) };
}

it('blames the upgrade that the evidence singles out, and hardly ever an innocent one', { timeout: 600_000 }, () => {
  const all = Array.from({ length: HISTORIES }, (_, index) => verdictsOn(inventStory(index + 1)));
  const clear = all.filter(({ singledOut }) => singledOut);
  const percent = (stories, method, mark) =>
    (100 * stories.filter((one) => one[method] === mark).length) / stories.length;
  const [evidence, latest] = ['evidence', 'latest'].map((method) => ({
    guilty: percent(clear, method, 'right'),
    innocent: percent(all, method, 'wrong'),
  }));
  const line = ({ guilty, innocent }) =>
    `the guilty in ${guilty.toFixed(1)}% of ${clear.length}, an innocent in ${innocent.toFixed(1)}% of ${all.length}`;
  console.log(`By evidence: ${line(evidence)}\nThe latest upgrade: ${line(latest)}`);

  expect(clear.length).toBeGreaterThan(HISTORIES / 3);
  expect(evidence.guilty).toBeGreaterThanOrEqual(95);
  expect(evidence.innocent).toBeLessThanOrEqual(1);
});
