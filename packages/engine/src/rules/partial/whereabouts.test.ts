import { expect, it } from 'vitest';
import type { Trouble } from '../../loss/index.ts';
import { byFinding } from './whereabouts.ts';

const at = (kind: string, ...nodes: string[]) => ({ place: { kind } as Trouble, nodes });

it("makes one finding of a zone's loss that is found in pieces, and another of a node elsewhere", () => {
  const [link, fromA, fromB, other] = [
    at('link', 'c1'),
    at('between', 'c1', 'c2'),
    at('between', 'c1', 'c2'),
    at('node', 'a1'),
  ];
  expect(byFinding([link, fromA, other, fromB])).toEqual([[fromA, fromB, link], [other]]);
});
