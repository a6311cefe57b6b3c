import type { Cluster } from '@podpath/api/types';
import { History } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, NavLink, Outlet, useParams } from 'react-router';
import { url, withQuery } from '../api/client.ts';
import { useGet, usePermissions } from '../api/queries.ts';
import { SilenceButton } from '../incident/silence-form.tsx';
import { timeIn, useUrlState } from '../lib/url-state.ts';
import { moment } from '../lib/words.ts';
import { Badge } from '../ui/badge.tsx';
import { LabelChips, PageHead } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import type { ClusterContext } from './context.ts';
import { MomentButton } from './moment.tsx';
import { Silenced } from './silenced.tsx';

function Tabs({ base, at }: { base: string; at: string | undefined }): ReactNode {
  return (
    <nav className="tabs" aria-label="Cluster">
      <NavLink end to={withQuery(base, { at })}>
        Health
      </NavLink>
      <NavLink to={withQuery(`${base}/nodes`, { at })}>Nodes</NavLink>
      <NavLink to={withQuery(`${base}/reach`, { at })}>Reach</NavLink>
      <NavLink to={`${base}/timeline`}>Timeline</NavLink>
      <NavLink to={`${base}/connect`}>Connect</NavLink>
    </nav>
  );
}

export function ClusterFrame(): ReactNode {
  const { cluster: name = '' } = useParams();
  const asked = useUrlState().get('at');
  const at = timeIn(asked);
  const { respond } = usePermissions();
  const base = url`/clusters/${name}`;
  const api = `/v1${base}`;
  const query = useGet<Cluster>(api);
  const cluster = query.data;
  return (
    <>
      <PageHead title={cluster?.name ?? name}>
        {cluster && (
          <>
            {!at && <Badge state={cluster.status} />}
            {!at && <Silenced cluster={cluster} />}
            <LabelChips labels={cluster.labels} />
            <div className="row">
              <MomentButton base={base} at={at} />
              {respond && <SilenceButton cluster={cluster} />}
            </div>
          </>
        )}
      </PageHead>
      <Loaded query={query}>
        {(loaded) => (
          <>
            <Tabs base={base} at={at} />
            {asked && !at && (
              <p className="notice warn" role="alert">
                <History />
                <span>The link's time, “{asked}”, is not a date and a time. This is the cluster as it is now.</span>
              </p>
            )}
            {at && (
              <p className="notice note">
                <History />
                <span>
                  This is the past: the cluster as it was on <b>{moment(at)}</b>.
                </span>
                <Link to={{ search: '' }}>Back to now</Link>
              </p>
            )}
            <Outlet context={{ cluster: loaded, api, at } satisfies ClusterContext} />
          </>
        )}
      </Loaded>
    </>
  );
}
