import type { Risk } from '@podpath/api/types';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { url } from '../api/client.ts';
import { SLOW_REFRESH_MS, useAll } from '../api/queries.ts';
import { StateIcon } from '../ui/badge.tsx';
import { Card, Prose } from '../ui/layout.tsx';

/** Clusters that have yet to get an upgrade which broke a similar one. */
export function Risks(): ReactNode {
  const risks = useAll<Risk>('/v1/risks', {}, SLOW_REFRESH_MS).data;
  if (!risks?.length) return null;
  return (
    <Card title="Before you upgrade">
      <ul className="stack">
        {risks.map(({ cluster, regressedCluster, upgrade, summary }) => (
          <li className="with-icon" key={`${cluster.id} ${regressedCluster.id} ${upgrade.id}`}>
            <StateIcon state="info" />
            <p>
              <Link className="name" to={url`/clusters/${cluster.name}`}>
                {cluster.name}
              </Link>
              : <Prose text={summary} />
            </p>
          </li>
        ))}
      </ul>
    </Card>
  );
}
