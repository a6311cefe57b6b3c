import type { Hop, Path, Trace } from '@podpath/api/types';
import { Check, type LucideIcon, Minus, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { url } from '../api/client.ts';
import { SLOW_REFRESH_MS, useGet } from '../api/queries.ts';
import { Prose } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { type Break, type Failure, findBreak, type Leg, legsOf, type Stop } from './journey.ts';
import { type Question, questionFor } from './question.ts';

const STAGE_NAMES: Partial<Record<Hop['stage'], string>> = {
  nat: 'NAT',
  'reverse-path': 'rp filter',
  forwarding: 'forward',
  encapsulate: 'wrap',
  decapsulate: 'unwrap',
};

const MARKS: Record<Stop['mark'], [words: string, icon?: LucideIcon]> = {
  passed: ['passed', Check],
  unknown: ['not judged'],
  break: ['breaks here', X],
  unreached: ['not reached', Minus],
};

interface Selection {
  chosen: Stop | undefined;
  choose(id: number): void;
}

function nameOf({ stage }: Stop): string {
  return STAGE_NAMES[stage] ?? stage;
}

interface StopButtonProps {
  name: string;
  mark: Stop['mark'];
  isChosen: boolean;
  choose(): void;
}

export function StopButton({ name, mark, isChosen, choose }: StopButtonProps): ReactNode {
  const [words, Icon] = MARKS[mark];
  return (
    <li className={`stop ${mark}`}>
      <button type="button" aria-pressed={isChosen} title={words} onClick={choose}>
        <span className="dot" aria-hidden>
          {Icon ? <Icon /> : '?'}
        </span>
        {name}
        <span className="unseen">: {words}</span>
      </button>
    </li>
  );
}

function DrawnLeg({ leg, chosen, choose }: { leg: Leg } & Selection): ReactNode {
  return (
    <li className={leg.node === undefined ? 'leg between' : 'leg'} style={{ flexGrow: leg.stops.length }}>
      <b>{leg.node ?? 'Network'}</b>
      <ol>
        {leg.stops.map((stop) => (
          <StopButton
            key={stop.id}
            name={nameOf(stop)}
            mark={stop.mark}
            isChosen={stop === chosen}
            choose={() => choose(stop.id)}
          />
        ))}
      </ol>
    </li>
  );
}

function describePacket({ packet, tunnel }: Hop): string {
  const { protocol, source, destination, destinationPort } = packet;
  const port = destinationPort === undefined ? '' : ` port ${destinationPort}`;
  return `${tunnel ? `${tunnel} in ` : ''}${protocol} ${source} → ${destination}${port}`;
}

function StopDetail({ stop }: { stop: Stop }): ReactNode {
  return stop.hops.map((hop) => (
    <div key={`${hop.text} ${hop.entry}`}>
      <p>
        <b>{hop.node ? `${hop.node}, ${nameOf(stop)}` : 'On the wire'}: </b>
        {/* The verdict above has already said what happens at the break. */}
        {stop.mark !== 'break' && <Prose text={`${hop.text}. `} />}
        <code className="muted">{describePacket(hop)}</code>
      </p>
      {hop.entry && <pre>{hop.entry}</pre>}
    </div>
  ));
}

function verdictOn({ summary, hops }: Trace, found: Break | undefined): string {
  if (found?.where === 'onwards') return `${summary} Its probe fails, so it is lost by the marked step or beyond it.`;
  if (found?.where !== 'fabric') return summary;
  const from = hops[found.index - 1]?.node;
  const to = hops[found.index + 1]?.node;
  const place = to ? `between ${from} and ${to}` : `after it leaves ${from}`;
  const hasDoubt = hops.some(({ node, verdict }) => node !== undefined && verdict === 'unknown');
  const doubt = hasDoubt ? ', or at a step that could not be judged' : '';
  return `No table that podpath can see drops this packet, yet its probe fails: it is lost ${place}${doubt}.`;
}

function Drawing({ trace, failure }: { trace: Trace; failure?: Failure }): ReactNode {
  const found = findBreak(trace, failure);
  const legs = legsOf(trace.hops, found);
  const [chosenId, choose] = useState<number>();
  const chosen = legs.flatMap(({ stops }) => stops).find(({ id }) => id === (chosenId ?? found?.index));
  const directions = [...new Set(legs.map(({ direction }) => direction))];
  return (
    <div className="stack">
      <p className={found ? 'verdict bad' : 'verdict'}>
        <Prose text={verdictOn(trace, found)} />
      </p>
      {directions.map((direction) => (
        <div key={direction}>
          {directions.length > 1 && <p className="eyebrow">{direction}</p>}
          <ol className="journey" aria-label={`The path of the ${direction}`}>
            {legs
              .filter((leg) => leg.direction === direction)
              .map((leg) => (
                <DrawnLeg key={leg.id} leg={leg} chosen={chosen} choose={choose} />
              ))}
          </ol>
        </div>
      ))}
      <div className="stop-detail" aria-live="polite">
        {chosen ? (
          <StopDetail stop={chosen} />
        ) : (
          <p className="muted">Choose a step to see the entry that decided it.</p>
        )}
      </div>
    </div>
  );
}

interface PacketPathProps {
  cluster: string;
  path: Path;
  at?: string;
  /** Given if the path's probe fails: the nodes that are thought to be at fault. */
  suspects?: string[];
}

function Traced({ cluster, question, at, suspects }: PacketPathProps & { question: Question }): ReactNode {
  const query = useGet<Trace>(url`/v1/clusters/${cluster}/trace`, { ...question.query, at }, SLOW_REFRESH_MS);
  return (
    <>
      <Loaded query={query}>
        {(trace) => <Drawing trace={trace} failure={suspects && { suspects, isExact: question.isExact }} />}
      </Loaded>
      {!question.isExact && (
        <small>
          A packet to <code>{question.query.to}</code> stands in for the probe's own.
        </small>
      )}
    </>
  );
}

/** A probe's packet, walked through the nodes' tables and drawn hop by hop. */
export function PacketPath(props: PacketPathProps): ReactNode {
  const question = questionFor(props.path);
  if (!question) return <p className="muted">The path of a {props.path.kind} probe cannot be drawn.</p>;
  return <Traced key={JSON.stringify(question.query)} {...props} question={question} />;
}
