import type { IncidentDetail } from '@podpath/api/types';
import { Repeat } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, Navigate, useLocation } from 'react-router';
import { url } from '../api/client.ts';
import { When } from '../ui/time.tsx';

/** The router's name for the address at which the tab was opened, as by an alert's link. */
const FIRST_LOCATION = 'default';

/**
 * A flapping fault is one alert and many incidents, so the alert may link to one that is over. Such a link leads on to
 * the live incident. Within the dashboard, an old incident stays open to be read.
 */
export function Recurrence({ incident: { id, recurrence } }: { incident: IncidentDetail }): ReactNode {
  const { key, state } = useLocation();
  const live = recurrence && url`/incidents/${recurrence.id}`;
  if (live && recurrence.sameAlert && key === FIRST_LOCATION)
    return <Navigate to={live} state={{ earlier: id }} replace />;
  if (live) {
    return (
      <p className="notice bad" role="alert">
        <Repeat />
        <span>
          This fault came back <When time={recurrence.openedAt} />, and is live.
        </span>
        <Link to={live}>Open the live incident</Link>
      </p>
    );
  }
  return (
    state?.earlier && (
      <p className="notice note">
        <Repeat />
        <span>This fault comes and goes. Your link was to an earlier spell of it, and has led on to this one.</span>
        <Link to={url`/incidents/${state.earlier}`}>Open the earlier incident</Link>
      </p>
    )
  );
}
