// A capture is judged with no grace period. Here each one is also reported over time, as a live cluster's reporters
// would, so that the captures exercise the code that pages people.
import { describe, expect, it } from 'vitest';
import { evaluate } from '../../packages/engine/src/index.ts';
import { CAPTURE_NAMES, capture, EVERY_NODE } from '../../packages/engine/src/testing/index.ts';
import { DEFAULT_GRACE, graceWaits, meaningOf } from '../../packages/engine/src/view/index.ts';
import { checkStored } from '../../packages/store/src/schema/columns.ts';
import { memoryDocument, rosterDocument } from '../../packages/store/src/schema/documents.ts';

const WAITS = graceWaits(DEFAULT_GRACE);
const REPORT_MS = 3000;

/** Reporters run on every node, send its tables, and probe between pods. A person's paste often has less. */
function hasLiveGradeFacts(name) {
  return capture(name)
    .view()
    .nodes.every(
      (node) =>
        ((node.has('links') && node.has('routes')) || node.has('hnsNetworks')) &&
        node.entries('probes')?.some(({ kind }) => kind === 'pod'),
    );
}

/** A reporter asks for absolute names, so its look-up would pass where a search domain spoilt a person's. */
function failsOnlyForPeople(name) {
  return capture(name).finding('dns-down')?.summary.includes('search domain') === true;
}

/** The nodes have long been running, and have just reported their probes. What a capture takes for filtered never passed. */
function asReported(name) {
  const mayBeFiltered = (probe) => probe.result === 'fail' && meaningOf(probe).isOftenFiltered;
  return capture(name)
    .live()
    .update(EVERY_NODE, 'probes', mayBeFiltered, { neverPassed: true })
    .unchangedFor(EVERY_NODE, 'probes', 0)
    .state();
}

/** Throws if the store would refuse to read it back. */
const asStored = (schema, value) => checkStored(schema, 'document', JSON.parse(JSON.stringify(value)));

/** Evaluates whenever the engine asks, until every grace period is over. */
function play(start) {
  const story = { open: [], pages: [], statuses: [] };
  let memory = {};
  for (let at = start.at; at < start.at + WAITS.longest; ) {
    const heard = (source) => ({ ...source, lastSeenAt: at - ((at - start.at) % REPORT_MS) });
    const nodes = new Map([...start.nodes].map(([name, source]) => [name, heard(source)]));
    const state = { at, cluster: start.cluster && heard(start.cluster), nodes };
    const result = evaluate({ state, open: story.open, memory });
    for (const {
      type,
      id = `incident-${story.pages.length}`,
      notify = true,
      finding,
      tracking,
    } of result.transitions) {
      story.open = [...story.open.filter((other) => other.id !== id), ...(finding ? [{ id, finding, tracking }] : [])];
      if (notify) story.pages.push({ type, finding, after: at - start.at });
    }
    story.statuses.push(result.diagnosis.status);
    memory = asStored(memoryDocument, result.memory);
    asStored(rosterDocument, result.roster);
    at = result.nextDueAt;
  }
  return story;
}

const verdictOf = ({ rule, nodes }) => `${rule}: ${nodes.join(', ')}`;

describe('a capture that is reported as a live cluster', () => {
  const names = CAPTURE_NAMES.filter((name) => hasLiveGradeFacts(name) && !failsOnlyForPeople(name));

  it('is what most captures can be', () => {
    expect(names.length).toBeGreaterThan(CAPTURE_NAMES.length / 2);
  });

  it.each(names)('%s pages once for each of its alarms, and for nothing else', (name) => {
    const { status, findings } = capture(name).diagnose();
    const alarms = findings.filter(({ severity }) => severity !== 'info');
    const { pages, statuses } = play(asReported(name));

    expect(pages.map(({ type, finding }) => `${type} ${finding && verdictOf(finding)}`).sort()).toEqual(
      alarms.map((alarm) => `opened ${verdictOf(alarm)}`).sort(),
    );
    expect(statuses.at(-1)).toBe(status);
    for (const { finding, after } of pages) {
      const isProbed = finding.impact.failingPaths > 0;
      expect(after).toBeLessThanOrEqual(isProbed ? WAITS.confirm + REPORT_MS : WAITS.joining);
      if (isProbed) expect(statuses).not.toContain('healthy');
    }
  });
});
