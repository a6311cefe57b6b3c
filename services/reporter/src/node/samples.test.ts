import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE } from '../support/time.ts';
import { SampleBook } from './samples.ts';

const NOON = Date.parse('2026-01-01T12:00:00Z');
const target = (kind, to) => ({ kind, to, address: '10.0.0.1', port: 1 });

describe('samples', () => {
  it('count loss and mean latency by kind, and by peer only for pod', () => {
    const book = new SampleBook('self');
    book.add(target('pod', '__proto__'), { passed: true, rttMicros: 100 }, NOON);
    book.add(target('pod', '__proto__'), { passed: true, rttMicros: 300 }, NOON + MINUTE);
    book.add(target('pod', '__proto__'), { passed: false }, NOON + MINUTE);
    book.add(target('pod', 'self'), { passed: true, rttMicros: 1 }, NOON + MINUTE);
    book.add(target('host', 'b'), { passed: false }, NOON + MINUTE);
    const { kinds, peers } = book.recent(NOON + MINUTE);
    expect(kinds).toEqual({ pod: [3, 1, 200], host: [1, 1, 0] });
    expect(Object.entries(peers)).toEqual([['__proto__', [3, 1, 200]]]);
    expect(book.recent(NOON + 5 * MINUTE)).toEqual({ kinds: {}, peers: {}, totals: { pod: [3, 1], host: [1, 1] } });
  });

  it('offer an hour from its end until it is acknowledged, and at most a day of them', () => {
    const book = new SampleBook('self');
    book.add(target('dns', undefined), { passed: true, rttMicros: 50 }, NOON);
    expect(book.endedHours(NOON + HOUR - 1)).toBeUndefined();
    const rollups = book.endedHours(NOON + HOUR) ?? [];
    expect(rollups).toEqual([{ hour: '2026-01-01T12:00:00.000Z', kinds: { dns: [1, 0, 50] }, peers: {} }]);
    book.acknowledge(rollups);
    expect(book.endedHours(NOON + HOUR)).toBeUndefined();
    for (let hour = 1; hour < 100; hour++) book.add(target('dns', undefined), { passed: false }, NOON + hour * HOUR);
    expect(book.endedHours(NOON + 100 * HOUR)).toHaveLength(24);
  });
});
