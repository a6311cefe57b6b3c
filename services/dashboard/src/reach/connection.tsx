// One connection: its verdict, its way past the policies at each end, and what would admit it.
import type { ReachRow } from '@podpath/api/types';
import { type ReactNode, useState } from 'react';
import { StopButton } from '../path/packet-path.tsx';
import { Badge } from '../ui/badge.tsx';
import { CodeBlock } from '../ui/copy.tsx';
import { Card, Prose } from '../ui/layout.tsx';

type Side = NonNullable<ReachRow['egress']>;

const MARKS = { allowed: 'passed', denied: 'break', unknown: 'unknown' } as const;

function portOf({ protocol, port }: ReachRow): string {
  return `${protocol.toUpperCase()}${port === null ? '' : ` ${port}`}`;
}

function SideDetail({ side }: { side: Side }): ReactNode {
  return (
    <div>
      <p>
        <b>{side.direction === 'egress' ? 'Egress' : 'Ingress'}: </b>
        {side.reason}
      </p>
      {side.misses && (
        <ul className="reach-misses">
          {side.misses.map((miss) => (
            <li key={miss}>{miss}</li>
          ))}
        </ul>
      )}
    </div>
  );
}

function PolicyPath({ row, egress, ingress }: { row: ReachRow; egress: Side; ingress: Side }): ReactNode {
  const [chosen, choose] = useState<Side['direction']>();
  const shown = [egress, ingress].filter(({ direction }) => direction === (chosen ?? direction));
  const stopAt = ({ direction, verdict }: Side): ReactNode => (
    <StopButton
      name={`${direction} policies`}
      mark={MARKS[verdict]}
      isChosen={direction === chosen}
      choose={() => choose(direction === chosen ? undefined : direction)}
    />
  );
  const way = row.service ? `service ${row.service}, to port ${row.targetPort}` : 'network';
  return (
    <>
      <ol className="journey reach-path" aria-label="The path past the policies">
        <li className="leg">
          <b>{row.from}</b>
          <ol>{stopAt(egress)}</ol>
        </li>
        <li className="leg between">
          <b>{portOf(row)}</b>
          <ol>
            <StopButton
              name={way}
              mark={egress.verdict === 'denied' ? 'unreached' : 'unknown'}
              isChosen={false}
              choose={() => choose(undefined)}
            />
          </ol>
        </li>
        <li className="leg">
          <b>{row.to}</b>
          <ol>{stopAt(ingress)}</ol>
        </li>
      </ol>
      <div className="stop-detail" aria-live="polite">
        {shown.map((side) => (
          <SideDetail key={side.direction} side={side} />
        ))}
      </div>
    </>
  );
}

export function Connection({ row }: { row: ReachRow }): ReactNode {
  const { egress, ingress, remedies = [] } = row;
  return (
    <Card title={`${row.from} → ${row.to}`} tools={<Badge state={row.verdict} />}>
      <div className="stack">
        <p className={row.verdict === 'denied' ? 'verdict bad' : 'verdict'}>
          <Prose text={row.reason} />
        </p>
        {egress && ingress && <PolicyPath row={row} egress={egress} ingress={ingress} />}
        {remedies.map(({ direction, text, policy }) => (
          <div key={direction} className="stack">
            <p>{text}</p>
            {policy && <CodeBlock text={policy.trimEnd()} what={`the ${direction} policy`} />}
          </div>
        ))}
      </div>
    </Card>
  );
}
