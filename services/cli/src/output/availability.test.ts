import Papa from 'papaparse';
import { expect, it } from 'vitest';
import { parseMonth } from '../commands/report.ts';
import { AVAILABILITY_FORMATS } from './availability.ts';

const rowWith = (component: string, to: string) => ({
  cluster: { id: '1', name: 'prod', labels: {}, archivedAt: null },
  from: '2026-03-01T00:00:00.000Z',
  to: '2026-04-01T00:00:00.000Z',
  seconds: { healthy: 2_678_399, degraded: 0, broken: 1, unknown: 0 },
  incidents: { opened: 1, critical: 1, acknowledged: 0, resolved: 1 },
  meanSecondsToAcknowledge: null,
  meanSecondsToResolve: 3725,
  causes: [{ rule: 'dns-down', incidents: 1 }],
  upgrades: [{ changes: [{ component, from: '1', to }], startedAt: '2026-03-02T10:00:00.000Z', verdict: 'clean' }],
});

it('never rounds a flawed month up to 100%', () => {
  expect(AVAILABILITY_FORMATS.table([rowWith('os', '2')])).toMatch(
    /prod +99\.999% +0 +1s +0 +1 +- +1h2m +dns-down \(1\)/,
  );
});

it.each([',', ';'])('gives a spreadsheet that splits at "%s" no formula', (delimiter) => {
  const text = AVAILABILITY_FORMATS.csv([rowWith('=1+1', 'x;=2+2\n@SUM(A1)'), rowWith(' -1', 'x,+1')]);
  const cells = Papa.parse<string[]>(text, { delimiter }).data.flat();
  expect(cells.join()).toContain('=2+2');
  expect(cells.filter((cell) => /^\s*[=+\-@]/.test(cell))).toEqual([]);
});

it('keeps text inside its Markdown cell', () => {
  expect(AVAILABILITY_FORMATS.markdown([rowWith('os', '2|<b>\n[x](y)')])).toContain(
    '| os 1 to 2\\|\\<b\\> \\[x\\](y) |',
  );
});

it("reads a month across a year's end", () => {
  const december = { from: '2025-12-01T00:00:00.000Z', to: '2026-01-01T00:00:00.000Z' };
  expect([parseMonth('2025-12'), parseMonth('last', new Date('2026-01-31'))]).toEqual([december, december]);
  expect(() => parseMonth('2026-13')).toThrow('such as 2026-03');
});
