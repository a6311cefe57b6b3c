import type { Hop, Path, ProbePath } from '@podpath/api/types';
import { useQuery } from '@tanstack/react-query';
import { Check, type LucideIcon, Minus, Waves, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { request, url, withQuery } from '../api/client.ts';
import { SLOW_REFRESH_MS } from '../api/queries.ts';
import { Prose } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { type Leg, legsOf, outlineOf, type Stop } from './journey.ts';

const STAGE_NAMES: Partial<Record<Stop['stage'], string>> = {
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
  suffers: ['suffers here', Waves],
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
        {/* The verdict above has already said why a table drops it. */}
        {(stop.mark !== 'break' || hop.verdict !== 'dropped') && <Prose text={`${hop.text}. `} />}
        <code className="muted">{describePacket(hop)}</code>
      </p>
      {hop.entry && <pre>{hop.entry}</pre>}
    </div>
  ));
}

function legsIn(path: Path, { result, trace, break: found }: ProbePath): Leg[] {
  const harm = result === 'ok' ? 'suffers' : 'break';
  return found?.hop === null ? outlineOf(path, found, harm) : legsOf(trace?.hops ?? [], found, harm);
}

function Drawing({ legs }: { legs: Leg[] }): ReactNode {
  const [chosenId, choose] = useState<number>();
  const stops = legs.flatMap((leg) => leg.stops);
  const chosen = stops.find(({ id, mark }) =>
    chosenId === undefined ? ['break', 'suffers'].includes(mark) : id === chosenId,
  );
  const hasEntries = stops.some(({ hops }) => hops.length > 0);
  const directions = [...new Set(legs.map(({ direction }) => direction))];
  return (
    <>
      {directions.map((direction) => (
        <div key={direction}>
          {directions.includes('reply') && <p className="eyebrow">{direction}</p>}
          <ol className="journey" aria-label={`The path of the ${direction}`}>
            {legs
              .filter((leg) => leg.direction === direction)
              .map((leg) => (
                <DrawnLeg key={leg.id} leg={leg} chosen={chosen} choose={choose} />
              ))}
          </ol>
        </div>
      ))}
      <div className="stop-detail" aria-live="polite" hidden={!hasEntries}>
        {chosen?.hops.length ? (
          <StopDetail stop={chosen} />
        ) : (
          <p className="muted">Choose a step to see the entry that decided it.</p>
        )}
      </div>
    </>
  );
}

interface PacketPathProps {
  cluster: string;
  path: Path;
  at?: string;
  /** What else the page knows of the probe. When that changes, the old drawing is out of date. */
  version: string;
}

/** A probe's packet, drawn hop by hop. The service walks it, and says where it breaks. */
export function PacketPath({ cluster, path, at, version }: PacketPathProps): ReactNode {
  const { kind, from, to, family } = path;
  const address = withQuery(url`/v1/clusters/${cluster}/probe-path`, { kind, from, to, family, at });
  const query = useQuery({
    queryKey: ['path', address, version],
    queryFn: () => request<ProbePath>('GET', address),
    refetchInterval: at === undefined && SLOW_REFRESH_MS,
    // An answer from the last time that the probe had this result must not come back.
    gcTime: 0,
  });
  return (
    <Loaded query={query}>
      {(answer) => (
        <div className="stack">
          <p className={answer.result === 'fail' || answer.break ? 'verdict bad' : 'verdict'}>
            <Prose text={answer.verdict} />
          </p>
          <Drawing key={address} legs={legsIn(path, answer)} />
        </div>
      )}
    </Loaded>
  );
}
