import type { Change, Incident, Upgrade } from '@podpath/api/types';
import { type ReactNode, Suspense } from 'react';
import { useAll, usePages } from '../api/queries.ts';
import { useCluster } from '../cluster/context.ts';
import { timeIn, useUrlState } from '../lib/url-state.ts';
import { moment } from '../lib/words.ts';
import { Choices } from '../ui/form.tsx';
import { Card } from '../ui/layout.tsx';
import { Failure, Loaded, Loading } from '../ui/states.tsx';
import { useNow } from '../ui/time.tsx';
import { Events } from './events.tsx';
import { Lanes } from './lanes.tsx';
import { LossAndLatency } from './lazy-charts.tsx';
import { askedFrom, periodOf, RANGES, type Range } from './period.ts';

const RANGE_NAMES = Object.keys(RANGES) as Range[];
const CHANGES_AT_A_TIME = 300;
/** The charts have a point for each hour. */
const LONGEST_MS = 400 * RANGES['24h'];
const REFRESH_MS = 10_000;

export function Timeline(): ReactNode {
  const { cluster, api } = useCluster();
  const state = useUrlState();
  const now = useNow();
  // A link from an incident brings a period of its own.
  const [from, to] = ['from', 'to']
    .map((name) => timeIn(state.get(name)))
    .map((time) => (time && Date.parse(time) < now ? time : undefined));
  const end = to ? Date.parse(to) : now;
  const start = from && Date.parse(from) < end ? Math.max(Date.parse(from), end - LONGEST_MS) : undefined;
  const range = state.oneOf<Range>('range', ['24h', ...RANGE_NAMES]);
  const period = periodOf(start ?? end - RANGES[range], end);
  const changes = usePages<Change>(`${api}/changes`, { to }, CHANGES_AT_A_TIME);
  const turns = usePages<Change>(`${api}/changes`, { fact: 'health', to }, CHANGES_AT_A_TIME).data ?? [];
  const upgrades = useAll<Upgrade>(`${api}/upgrades`, {}, REFRESH_MS);
  const incidents = useAll<Incident>('/v1/incidents', { cluster: cluster.id, from: askedFrom(period), to }, REFRESH_MS);

  const reachesPeriod = (end: string | null): boolean => end === null || Date.parse(end) >= period.from;
  const history = {
    upgrades:
      upgrades.data?.filter(({ startedAt, endedAt }) => Date.parse(startedAt) <= end && reachesPeriod(endedAt)) ?? [],
    incidents: incidents.data?.filter(({ resolvedAt }) => reachesPeriod(resolvedAt)) ?? [],
    changes: changes.data?.filter(({ at }) => reachesPeriod(at)) ?? [],
  };
  const picker = (
    <Choices
      label="Period"
      choices={RANGE_NAMES}
      chosen={start === undefined ? range : undefined}
      choose={(choice) => state.set({ range: choice, from: undefined, to: undefined })}
    />
  );
  return (
    <>
      <Failure error={upgrades.error ?? incidents.error} />
      <Card title="What happened" tools={picker}>
        {start !== undefined && (
          <p className="muted">
            From {moment(start)} to {to ? moment(to) : 'now'}.
          </p>
        )}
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
