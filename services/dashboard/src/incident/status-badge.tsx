import type { Incident } from '@podpath/api/types';
import type { ReactNode } from 'react';
import { Badge } from '../ui/badge.tsx';

const CLOSINGS = { accepted: 'accepted', 'cluster-archived': 'ended' } as const;

/** Only a fault that was mended reads as resolved. */
export function StatusBadge({ incident: { status, closedAs, finding } }: { incident: Incident }): ReactNode {
  if (status === 'open') return <Badge state={finding.severity} />;
  return <Badge state={closedAs ? CLOSINGS[closedAs] : 'resolved'} />;
}
