// The release's real reporters under loss, as the service saw them about once a second. See README.md.
import { readFileSync } from 'node:fs';
import { brotliDecompressSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { evaluate } from '../../packages/engine/src/index.ts';
import { someOf } from '../../packages/engine/src/testing/effort.ts';
import { checkStored } from '../../packages/store/src/schema/columns.ts';
import { memoryDocument } from '../../packages/store/src/schema/documents.ts';

/** By then each recording's loss has lasted for some 45 s, and it goes on for three minutes more. */
const LOSSY_MS = { from: 150_000, to: 330_000 };

/** A line holds only the facts that differ from those of the line before. */
function* statesIn(name) {
  const text = brotliDecompressSync(readFileSync(new URL(`fixtures/loss/${name}.jsonl.br`, import.meta.url)));
  const held = new Map();
  const whole = (source, { facts, ...rest }) => {
    if (Object.keys(facts).length > 0) held.set(source, { ...held.get(source), ...facts });
    return { ...rest, facts: held.get(source) };
  };
  for (const line of text.toString().trim().split('\n')) {
    const { cluster, nodes, ...state } = JSON.parse(line);
    const sources = nodes.map(([node, source]) => [node, whole(node, source)]);
    yield { ...state, cluster: cluster && whole('', cluster), nodes: new Map(sources) };
  }
}

it.each(
  someOf([
    ['40-percent-to-node-2', 'packet-loss: node-2'],
    ['40-percent-from-node-3', 'packet-loss: node-3'],
    ['70-percent-to-node-2', 'packet-loss: node-2'],
    ['dns-pod-drops-30-percent', 'dns-degraded: node-1, node-2'],
    ['20-percent-to-node-2', 'packet-loss: node-2'],
  ]),
)('%s is one incident, %s, and is not healthy meanwhile', (name, verdict) => {
  const [told, statuses] = [[], new Set()];
  let [open, memory, start] = [[]];
  for (const state of statesIn(name)) {
    start ??= state.at;
    const result = evaluate({ state, open, memory });
    memory = checkStored(memoryDocument, 'memory', JSON.parse(JSON.stringify(result.memory)));
    if (state.at - start > LOSSY_MS.from && state.at - start < LOSSY_MS.to) statuses.add(result.diagnosis.status);
    for (const { type, id = `incident-${told.length}`, notify = true, finding, tracking } of result.transitions) {
      open = [...open.filter((other) => other.id !== id), ...(finding ? [{ id, finding, tracking }] : [])];
      if (notify) told.push(finding ? `${finding.rule}: ${finding.nodes.join(', ')}` : type);
    }
  }

  expect(told).toEqual([verdict, 'resolved']);
  expect(statuses).not.toContain('healthy');
});
