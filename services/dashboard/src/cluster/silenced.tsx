import type { Cluster } from '@podpath/api/types';
import type { ReactNode } from 'react';
import { count, moment } from '../lib/words.ts';
import { Badge } from '../ui/badge.tsx';

export function Silenced({
  cluster: { silencedUntil, silencedIncidentCount, openIncidentCount },
}: {
  cluster: Cluster;
}): ReactNode {
  if (silencedUntil) {
    return (
      <span title={`Until ${moment(silencedUntil)}`}>
        <Badge state="silenced" />
      </span>
    );
  }
  return (
    silencedIncidentCount > 0 && (
      <small>
        {silencedIncidentCount} of {count(openIncidentCount, 'incident')} silenced
      </small>
    )
  );
}
