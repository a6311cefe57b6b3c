import type { ReachRow } from '@podpath/engine';
import { paint, printable, wrap } from './style.ts';
import { renderTable } from './table.ts';

const COLOURS = { allowed: 'green', denied: 'red', unknown: 'yellow' } as const;

function portOf({ protocol, port }: ReachRow): string {
  return `${protocol.toUpperCase()}${port === null ? '' : ` ${port}`}`;
}

function receiverOf(row: ReachRow): string {
  if (row.service === undefined || row.targetPort === undefined) return `${row.to} on ${portOf(row)}`;
  return `the service ${row.service} on ${portOf(row)} (${row.to}, port ${row.targetPort})`;
}

/** The verdict stays on one line, so that `head -1` gives the whole of it. */
function verdictLine(row: ReachRow): string {
  const word = paint(['bold', COLOURS[row.verdict]], row.verdict.toUpperCase());
  const before = row.before ? `, ${row.before} until now` : '';
  return `${word}${before}: ${printable(`${row.from} to ${receiverOf(row)}. ${row.reason}`).replaceAll('\n', ' ')}`;
}

function renderConnection(row: ReachRow): string {
  const sides = [row.egress, row.ingress].flatMap((side) => {
    if (!side || (side.reason === row.reason && !side.misses)) return [];
    const lead = `  ${side.direction.padEnd(9)}${side.verdict.padEnd(9)}`;
    return [wrap(side.reason, lead), ...(side.misses ?? []).map((miss) => wrap(miss, `${' '.repeat(lead.length)}- `))];
  });
  const remedies = (row.remedies ?? []).map(({ text, policy }) =>
    policy ? `${wrap(text)}\n\n---\n${printable(policy.trimEnd())}` : wrap(text),
  );
  return [verdictLine(row), sides.join('\n'), ...remedies].filter(Boolean).join('\n\n');
}

function tally(rows: readonly ReachRow[], wordFor: (row: ReachRow) => string, words: readonly string[]): string {
  const counts = words.map((word) => [rows.filter((row) => wordFor(row) === word).length, word] as const);
  return counts.flatMap(([count, word]) => (count > 0 ? `${count} ${word}` : [])).join(', ');
}

const CHANGES = { denied: 'would close', unknown: 'could no longer be judged', allowed: 'would open' } as const;

function headline(rows: readonly ReachRow[], first: ReachRow): string {
  const connections = `${rows.length} connection${rows.length === 1 ? '' : 's'} on ${portOf(first)}`;
  if (first.before)
    return `${connections} would change: ${tally(rows, (row) => CHANGES[row.verdict], Object.values(CHANGES))}.`;
  return `${connections}: ${tally(rows, (row) => row.verdict, Object.keys(CHANGES))}.`;
}

export function renderReach(rows: readonly ReachRow[], isComparison: boolean): string {
  const [first] = rows;
  if (!first) return isComparison ? 'No connection would change.' : 'There is no connection between these ends.';
  if (rows.length === 1) return renderConnection(first);
  const table = renderTable(rows, {
    FROM: (row) => row.from,
    TO: (row) => row.to,
    ...(isComparison && { BEFORE: (row: ReachRow) => row.before }),
    VERDICT: (row) => row.verdict,
    POLICIES: (row) => (row.verdict === 'unknown' ? row.reason : row.policies.join(', ')),
  });
  const details = rows.filter((row) => row.remedies?.length).map(renderConnection);
  return [headline(rows, first), table, ...details].join('\n\n');
}
