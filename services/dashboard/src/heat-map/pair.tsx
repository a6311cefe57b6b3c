import type { MatrixCell, Path } from '@podpath/api/types';
import type { ReactNode } from 'react';
import { useCluster } from '../cluster/context.ts';
import { milliseconds, percent } from '../lib/words.ts';
import { describePath } from '../path/describe.ts';
import { PacketPath } from '../path/packet-path.tsx';
import { Badge } from '../ui/badge.tsx';

function figuresOf({ address, family, latencyMs, usualLatencyMs, lossRatio }: MatrixCell): string {
  const figures = [
    address ?? `IPv${family}`,
    latencyMs !== null && milliseconds(latencyMs),
    usualLatencyMs !== null && `usually ${milliseconds(usualLatencyMs)}`,
    lossRatio !== null && `${percent(lossRatio)} lost`,
  ];
  return figures.filter(Boolean).join(' · ');
}

interface PairProps {
  pair: Omit<Path, 'family'>;
  probes: MatrixCell[];
  /** The findings, in brief: the drawing depends on them. */
  causes: string;
}

/** One square of the heat map: its probes, and their packet's path. */
export function Pair({ pair, probes, causes }: PairProps): ReactNode {
  const { cluster, at } = useCluster();
  const failing = probes.find(({ result }) => result === 'fail');
  const path = { ...pair, family: (failing ?? probes[0])?.family ?? 4 };
  return (
    <div className="stack pair">
      <div className="row">
        <h3>{describePath(path)}</h3>
        {probes.length === 0 && <span className="muted">Not probed</span>}
        {probes.map((probe) => (
          <span className="row" key={`${probe.address} ${probe.family} ${probe.result}`}>
            <Badge state={probe.quality} />
            <span className="muted">{figuresOf(probe)}</span>
          </span>
        ))}
      </div>
      <PacketPath
        cluster={cluster.id}
        path={path}
        at={at}
        version={`${probes.map(({ quality }) => quality)} ${causes}`}
      />
    </div>
  );
}
