import { expect, it } from 'vitest';
import { reportSchema } from '../schema/index.ts';
import { chunkHash, toWireChunk } from '../wire/index.ts';
import { CaptureReports } from './reports.ts';

it("sends a shared chunk once, and many nodes' lists ahead of the capture", () => {
  const chunks = Array.from({ length: 1000 }, (_, index) => ({
    hash: chunkHash(toWireChunk('x', [index])),
    entries: [index],
  }));
  const names = Array.from({ length: 160 }, (_, index) => `node-${index}`);
  const reports = new CaptureReports();
  const sent = [
    ...names.flatMap((name) => reports.addNode(name, { x: { chunks }, y: { notCollected: name } })),
    ...reports.finish({ cluster: {}, nodes: new Map(names.map((name) => [name, { facts: {} }])) }),
  ];
  expect(sent.map((report) => JSON.stringify(report).length).filter((length) => length > 2_000_000)).toEqual([]);
  const all = sent.flatMap((report) => report.chunks);
  const byHash = new Map(all.map((chunk) => [chunkHash(chunk), JSON.parse(chunk.json)]));
  const { nodes } = reportSchema.parse(sent.at(-1));
  expect(all).toHaveLength(1160);
  expect(byHash.get(nodes[7].manifest)).toEqual([{ x: chunks.map(({ hash }) => hash), y: { notCollected: 'node-7' } }]);
});
