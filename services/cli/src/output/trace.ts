import { describePacket, type Hop, type Trace } from '@podpath/engine';
import { paint, printable, wrap } from './style.ts';

const OUTCOME_COLOURS = { delivered: 'green', dropped: 'red', unknown: 'cyan' } as const;
const MARKS = {
  passed: { mark: ' ', colour: 'reset' },
  unknown: { mark: '?', colour: 'yellow' },
  dropped: { mark: 'x', colour: 'red' },
} as const;
const STAGE_WIDTH = 'reverse-path'.length + 1;

function describeEnd(end: Trace['flow']['to' | 'from']): string {
  if (end.kind === 'service') return `service address ${end.address}`;
  if (end.kind === 'outside') return `${end.address}, outside the cluster`;
  if (end.kind === 'pod') return `pod ${end.address} on ${end.node}`;
  return end.address ? `node ${end.node} at ${end.address}` : `node ${end.node}`;
}

function question({ from, to, protocol = 'tcp', port, size }: Trace['flow']): string {
  const what = [protocol.toUpperCase(), port && `port ${port}`, size && `(${size} bytes)`].filter(Boolean).join(' ');
  return `${what} from ${describeEnd(from)} to ${describeEnd(to)}`;
}

/** A heading for each direction, and for each node or stretch of network within it. */
function headings(hop: Hop, previous: Hop | undefined): string[] {
  const turns = hop.direction !== previous?.direction;
  const direction = turns ? ['', paint('bold', hop.direction === 'request' ? 'Request' : 'Reply')] : [];
  if (!turns && hop.node === previous.node) return [];
  return [...direction, `  ${paint('bold', printable(hop.node ?? 'between nodes'))}`];
}

/** An entry is never wrapped, so that it can be searched for as it stands. */
function hopLines({ verdict, stage, text, entry, packet, tunnel }: Hop): string[] {
  const { mark, colour } = MARKS[verdict];
  const lead = `  ${mark} ${stage.padEnd(STAGE_WIDTH)}`;
  const showsPacket = verdict === 'dropped' || stage === 'fabric';
  const details = [entry, showsPacket && `${describePacket(packet)}${tunnel ? ` (${tunnel} outer packet)` : ''}`];
  return [
    paint(colour, wrap(text, lead)),
    ...details.flatMap((detail) => (detail ? paint('dim', ' '.repeat(lead.length) + printable(detail)) : [])),
  ];
}

function gaps({ notChecked }: Trace): string[] {
  const placeOf = ({ node, fact }: Trace['notChecked'][number]): string => (fact === 'policies' ? 'the cluster' : node);
  const nodes = [...new Set(notChecked.map(placeOf))];
  const factsOf = (node: string): string[] => notChecked.filter((gap) => placeOf(gap) === node).map(({ fact }) => fact);
  const lines = nodes.map((node) => wrap(`${node}: ${factsOf(node).join(', ')}`, '  '));
  return lines.length > 0 ? ['', paint('bold', 'Not collected'), ...lines] : [];
}

/** The verdict comes first, and is what most people need. */
export function renderTrace(trace: Trace): string {
  const { flow, hops, outcome, summary } = trace;
  const lead = `${outcome.toUpperCase()}: `;
  const verdict = paint('bold', paint(OUTCOME_COLOURS[outcome], lead)) + wrap(summary, lead).slice(lead.length);
  const steps = hops.flatMap((hop, index) => [...headings(hop, hops[index - 1]), ...hopLines(hop)]);
  return [verdict, '', wrap(question(flow)), ...steps, ...gaps(trace)].join('\n');
}
