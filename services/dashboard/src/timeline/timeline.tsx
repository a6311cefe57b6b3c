import type { Change, Incident, Upgrade } from '@podpath/api/types';
import { type ReactNode, Suspense } from 'react';
import { useAll, usePages } from '../api/queries.ts';
import { useCluster } from '../cluster/context.ts';
import { useUrlState } from '../lib/url-state.ts';
import { Choices } from '../ui/form.tsx';
import { Card } from '../ui/layout.tsx';
import { Failure, Loaded, Loading } from '../ui/states.tsx';
import { useNow } from '../ui/time.tsx';
import { Events } from './events.tsx';
import { Lanes } from './lanes.tsx';
import { LossAndLatency } from './lazy-charts.tsx';
import { periodOf, RANGES, type Range } from './period.ts';

const RANGE_NAMES = Object.keys(RANGES) as Range[];
const CHANGES_AT_A_TIME = 300;
const REFRESH_MS = 10_000;

export function Timeline(): ReactNode {
  const { cluster, api } = useCluster();
  const state = useUrlState();
  const range = state.oneOf<Range>('range', ['24h', ...RANGE_NAMES]);
  const period = periodOf(range, useNow());
  // Without `from`: the period may reach further back than what is kept, and the service would refuse that.
  const changes = usePages<Change>(`${api}/changes`, {}, CHANGES_AT_A_TIME);
  const turns = usePages<Change>(`${api}/changes`, { fact: 'health' }, CHANGES_AT_A_TIME).data ?? [];
  const upgrades = useAll<Upgrade>(`${api}/upgrades`, {}, REFRESH_MS);
  const incidents = useAll<Incident>('/v1/incidents', { cluster: cluster.id }, REFRESH_MS);

  const reachesPeriod = (end: string | null): boolean => end === null || Date.parse(end) >= period.from;
  const history = {
    upgrades: upgrades.data?.filter(({ endedAt }) => reachesPeriod(endedAt)) ?? [],
    incidents: incidents.data?.filter(({ resolvedAt }) => reachesPeriod(resolvedAt)) ?? [],
    changes: changes.data?.filter(({ at }) => reachesPeriod(at)) ?? [],
  };
  const picker = (
    <Choices label="Period" choices={RANGE_NAMES} chosen={range} choose={(choice) => state.set({ range: choice })} />
  );
  return (
    <>
      <Failure error={upgrades.error ?? incidents.error} />
      <Card title="What happened" tools={picker}>
        <Lanes history={history} turns={turns} period={period} />
      </Card>
      <Suspense fallback={<Loading />}>
        <LossAndLatency period={period} marks={history.upgrades.map(({ startedAt }) => Date.parse(startedAt))} />
      </Suspense>
      <Loaded query={changes} hasAll={history.changes.length !== changes.data?.length}>
        {() => <Events history={history} />}
      </Loaded>
    </>
  );
}
