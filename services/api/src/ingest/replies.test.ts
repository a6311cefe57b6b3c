import { expect, it } from 'vitest';
import { secondsToOwnTurn } from './replies.ts';

it('spreads a fleet that reports within 25 s over the whole cycle, and keeps it there', () => {
  const nodes = 6000;
  const reportsIn = Array(30).fill(0);
  const waits = new Set();
  for (let node = 0; node < nodes; node++) {
    for (let second = (25 * node) / nodes, turn = 0; second < 300; turn++) {
      reportsIn[Math.floor(second / 10)]++;
      const wait = secondsToOwnTurn(`node-${node}`, second * 1000);
      waits.add(wait);
      second += wait * (1 - ((node + turn) % 10) / 200);
    }
  }

  for (const reports of reportsIn.slice(14)) expect(reports / (nodes / 7)).toBeCloseTo(1, 0.5);
  expect([Math.min(...waits), Math.max(...waits)]).toEqual([25, 74]);
});
