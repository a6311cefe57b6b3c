// Each capture's expected.json says what happened there. The answers are model-labelled.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { CAPTURE_NAMES, CAPTURES_FOLDER, capture, textOf } from '../../packages/engine/src/testing/index.ts';

/** The word, and not merely a longer number that contains it. */
function mentionOf(word) {
  const literal = word.replace(/[^\w\s]/g, '\\$&');
  return new RegExp(`${/^\d/.test(word) ? '(?<!\\d)' : ''}${literal}${/\d$/.test(word) ? '(?!\\d)' : ''}`);
}

function expectFindingFor(cause, alarms) {
  const nodes = cause.nodes?.toSorted();
  const candidates = alarms.filter((finding) => cause.rule.includes(finding.rule));
  const finding = candidates.find((candidate) => String(candidate.nodes) === String(nodes)) ?? candidates[0];

  expect(finding, `${cause.rule} among ${alarms.map(({ rule }) => rule)}`).toBeDefined();
  if (nodes) expect(finding.nodes).toEqual(nodes);
  for (const word of cause.mentions ?? []) expect(textOf(finding)).toMatch(mentionOf(word));
  for (const word of cause.fixMentions ?? []) expect(JSON.stringify(finding.fix)).toMatch(mentionOf(word));
  for (const words of cause.avoids ?? []) expect(textOf(finding)).not.toContain(words);
  if (cause.unconfirmed) expect(finding.confidence).not.toBe('confirmed');
  if (finding.confidence !== 'confirmed') expect(finding.toConfirm).toBeTruthy();
  expect(finding.evidence).not.toEqual([]);
  expect(finding.fix).not.toEqual([]);
}

describe('incident captures', () => {
  it.each(CAPTURE_NAMES)('%s has one finding for each cause, and no other alarm', (name) => {
    const { healthy, causes = [] } = JSON.parse(readFileSync(join(CAPTURES_FOLDER, name, 'expected.json'), 'utf8'));
    const cluster = capture(name);

    for (const cause of causes) expectFindingFor(cause, cluster.alarms());
    expect(cluster.verdicts()).toHaveLength(causes.length);
    expect(healthy ? ['healthy'] : ['broken', 'degraded']).toContain(cluster.diagnose().status);
  });
});
